#pragma once

#include "x87/state.hpp"
#include "x87/words.hpp"

namespace podlift::x87::soft {

// From quiet_nan on, no arithmetic is done: see nan_result.
enum class Kind : std::uint8_t { finite, zero, infinity, quiet_nan, signalling_nan, unsupported, empty };

// An operand of any format, taken apart. A finite one is significand * 2^(exponent - 63), with the top bit set.
struct Number {
    std::uint64_t significand = 0;
    std::int32_t exponent = 0;
    Kind kind = Kind::empty;
    bool negative = false;
    bool denormal = false; // in the format that it came from

    bool is_finite() const { return kind == Kind::finite; }
    bool is_zero() const { return kind == Kind::zero; }
    bool is_infinity() const { return kind == Kind::infinity; }
    bool is_number() const { return kind < Kind::quiet_nan; }
};

// One instruction's control word, and the bits of the status word that it sets.
struct Context {
    unsigned control = 0;
    unsigned raised = 0;
};

inline constexpr int bias = 0x3fff;
inline constexpr unsigned sign_bit = 0x8000, top_exponent = 0x7fff;
inline constexpr std::uint64_t integer_bit = 1ULL << 63, quiet_bit = 1ULL << 62;
inline constexpr Float80 indefinite{integer_bit | quiet_bit, 0xffff};

constexpr Float80 encode(bool negative, unsigned biased_exponent, std::uint64_t significand) {
    return {significand, static_cast<std::uint16_t>((negative ? sign_bit : 0) | biased_exponent)};
}
constexpr Float80 zero(bool negative) { return encode(negative, 0, 0); }
constexpr Float80 one(bool negative) { return encode(negative, bias, integer_bit); }
constexpr Float80 infinity(bool negative) { return encode(negative, top_exponent, integer_bit); }

Number unpack(Float80 value);
Number unpack(Float64 value);
Number unpack(Float32 value);
Number unpack(Bcd value);
Number unpack(std::int64_t value);

// Never rounds. A pseudo-denormal comes back normal.
Float80 pack(Number number);

// Raises the invalid-operation exception and gives its masked response.
Float80 invalid(Context& context);

// The result of an operation of which at least one operand is not a number.
Float80 nan_result(Context& context, Number a, Number b);
inline Float80 nan_result(Context& context, Number a) { return nan_result(context, a, a); }

// To be called once invalid operations and division by zero, which take priority, are ruled out.
inline void note_denormals(Context& context, Number a, Number b = {}) {
    if (a.denormal || b.denormal) context.raised |= status::denormal;
}

} // namespace podlift::x87::soft
