#pragma once

#include <optional>
#include <random>

#include "tests/x87/forms.hpp"

namespace podlift::x87::test {

// The 12 combinations of precision and rounding, with every exception masked.
inline constexpr std::uint16_t modes[] = {0x07f, 0x47f, 0x87f, 0xc7f, 0x27f, 0x67f,
                                          0xa7f, 0xe7f, 0x37f, 0x77f, 0xb7f, 0xf7f};

// Seeded operands of every class, biased towards ties, carries, cancellation and the ends of each format's range.
class Generator {
public:
    explicit Generator(std::uint64_t seed) : engine_(seed) {}

    std::uint64_t bits() { return engine_(); }
    int between(int low, int high) { return low + static_cast<int>(bits() % (high - low + 1)); }
    bool one_in(int n) { return between(1, n) == 1; }

    Float80 ordinary(int lowest_exponent, int highest_exponent);
    Float80 value();

    // The top `depth` registers are occupied and the rest are empty.
    Situation situation(std::uint16_t control, unsigned depth);
    // Mostly what the form needs, but sometimes any tags.
    Situation situation_for(const Form& form, std::uint16_t control);
    void fill_memory(Memory kind, Situation& situation);

    bool only_ordinary = false;
    std::optional<std::pair<int, int>> exponents; // if set, every value is ordinary and within them

private:
    std::uint64_t significand();
    std::uint64_t integer();
    Float80 special();
    Float80 close_to(Float80 other);
    std::uint64_t ieee(int exponent_bits, int fraction_bits, Float80 neighbour);

    std::mt19937_64 engine_;
};

} // namespace podlift::x87::test
