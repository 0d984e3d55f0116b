#pragma once

#include "x87/operands.hpp"
#include "x87/soft/number.hpp"

// What each instruction computes, apart from the stack. Results are the responses to masked exceptions.
namespace podlift::x87::soft {

struct Pair {
    Float80 replaced; // the new value of the operand's register
    Float80 pushed;
};

// arithmetic.cpp. Precision control applies to the first two only.
Float80 calculate(Context& context, Operation operation, Number destination, Number source);
Float80 square_root(Context& context, Number a);
unsigned compare(Context& context, Comparison comparison, Number a, Number b);

// scaling.cpp
Float80 round_to_whole(Context& context, Number a);
Float80 scale(Context& context, Number a, Number power);
Pair extract(Context& context, Number a);
Float80 partial_remainder(Context& context, Number a, Number b, Rounding quotient_rounding);

// conversion.cpp
Float80 load(Context& context, Number a);
Float80 constant(unsigned control, Constant which);
void convert(Context& context, Number a, Float32& result);
void convert(Context& context, Number a, Float64& result);
void convert(Context& context, Number a, Bcd& result);
void convert(Context& context, Number a, std::int16_t& result);
void convert(Context& context, Number a, std::int32_t& result);
void convert(Context& context, Number a, std::int64_t& result);

// trigonometry.cpp. The first four need an operand that is not out of range.
inline bool is_out_of_range(Number angle) { return angle.is_finite() && angle.exponent >= 63; }
Float80 sine(Context& context, Number angle);
Float80 cosine(Context& context, Number angle);
Pair sine_and_cosine(Context& context, Number angle);
Pair tangent(Context& context, Number angle);
Float80 arctangent(Context& context, Number y, Number x);

// logarithms.cpp
Float80 exp2_minus_1(Context& context, Number x);
Float80 y_log2(Context& context, Number y, Number x);
Float80 y_log2_1_plus(Context& context, Number y, Number x);

} // namespace podlift::x87::soft
