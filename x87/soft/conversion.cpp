#include "x87/soft/constants.hpp"
#include "x87/soft/operations.hpp"

namespace podlift::x87::soft {
namespace {

template <int ExponentBits, int FractionBits>
std::uint64_t to_ieee(Context& context, Number a) {
    constexpr unsigned all_ones = (1 << ExponentBits) - 1;
    if (!a.is_number()) a = unpack(nan_result(context, a));
    Rounded fields{a.significand, a.is_zero() ? 0 : all_ones};
    if (a.is_finite()) fields = round_quickly_to(context, widen(a), {FractionBits + 1, all_ones / 2});
    const std::uint64_t sign_exponent = std::uint64_t{a.negative} << ExponentBits | fields.exponent;
    return sign_exponent << FractionBits | fields.significand << 1 >> (64 - FractionBits);
}

// False, and an invalid operation, unless `a` rounds to an integer whose magnitude is at most `limit`.
bool to_magnitude(Context& context, Number a, std::uint64_t limit, std::uint64_t& magnitude) {
    Context attempt = context;
    magnitude = 0;
    if (a.is_zero()) return true;
    if (a.is_finite() && a.exponent < 64) {
        magnitude = round_to_integer(attempt, a);
        if (magnitude <= limit) {
            context = attempt;
            return true;
        }
    }
    context.raised |= status::invalid | (a.kind == Kind::empty ? status::stack_fault : 0);
    return false;
}

template <class Integer>
Integer to_integer(Context& context, Number a) {
    constexpr std::uint64_t most_negative = 1ULL << (8 * sizeof(Integer) - 1);
    std::uint64_t magnitude = 0;
    if (!to_magnitude(context, a, most_negative - !a.negative, magnitude)) return static_cast<Integer>(most_negative);
    return static_cast<Integer>(a.negative ? -magnitude : magnitude);
}

} // namespace

Float80 load(Context& context, Number a) {
    if (!a.is_number()) return nan_result(context, a);
    note_denormals(context, a);
    return pack(a);
}

Float80 constant(unsigned control, Constant which) {
    Context unreported{control};
    switch (which) {
    case Constant::one: return one(false);
    case Constant::zero: return zero(false);
    case Constant::pi: return round(unreported, pi);
    case Constant::l2t: return round(unreported, log2_10);
    case Constant::l2e: return round(unreported, log2_e);
    case Constant::lg2: return round(unreported, log10_2);
    case Constant::ln2: break;
    }
    return round(unreported, ln_2);
}

void convert(Context& context, Number a, Float32& result) {
    result.bits = static_cast<std::uint32_t>(to_ieee<8, 23>(context, a));
}

void convert(Context& context, Number a, Float64& result) { result.bits = to_ieee<11, 52>(context, a); }

void convert(Context& context, Number a, Bcd& result) {
    std::uint64_t magnitude = 0;
    if (!to_magnitude(context, a, 999'999'999'999'999'999, magnitude)) {
        result = {indefinite.significand, indefinite.sign_exponent};
        return;
    }
    result.low = 0;
    for (int shift = 0; shift < 64; shift += 4, magnitude /= 10) result.low |= magnitude % 10 << shift;
    result.high = (a.negative ? sign_bit : 0) | magnitude / 10 << 4 | magnitude % 10;
}

void convert(Context& context, Number a, std::int16_t& result) { result = to_integer<std::int16_t>(context, a); }

void convert(Context& context, Number a, std::int32_t& result) { result = to_integer<std::int32_t>(context, a); }

void convert(Context& context, Number a, std::int64_t& result) { result = to_integer<std::int64_t>(context, a); }

} // namespace podlift::x87::soft
