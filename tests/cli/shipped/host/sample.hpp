#pragma once

#include <cstdint>

// The memory of the guest's routine `calculate`, and the control word that it runs under.
struct Sample {
    double a, b, c;
    double as_double;
    float as_float;
    std::int32_t as_integer;
    double cubic, long_product; // a compiler can fuse the steps of these
    std::uint64_t control_word;
};
