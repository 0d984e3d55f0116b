#include "harness/inputs/automatic/draw.hpp"

#include <algorithm>
#include <string_view>

namespace podlift::harness::automatic {
namespace {

u32 up_to_bits(Random& random, u64 bits) { return random.up_to((u64{1} << bits) - 1); }

u32 either_sign(Random& random, u32 value) { return one_in(random, 4) ? 0 - value : value; }

u32 edge(Random& random, unsigned size) {
    const u32 sign = 1U << (8 * size - 1), bit = 1U << random.up_to(8 * size - 1);
    return pick(random, std::array<u32, 10>{0, 0, 0, 1, ~0U, sign, sign - 1, bit, bit - 1, 0 - bit});
}

u32 characters(Random& random, Style style, unsigned size) {
    constexpr std::string_view numeric = "0123456789012345678901234567890123456789+-. xeAf";
    u32 value = 0;
    for (unsigned i = 0; i < size; ++i) {
        const u32 letter = style == Style::digits ? pick(random, numeric) : ' ' + random.up_to('~' - ' ');
        value = value << 8 | (one_in(random, style == Style::digits ? 10 : 40) ? 0 : letter);
    }
    return value;
}

u32 any_integer(Random& random, Style style, unsigned size) {
    switch (style) {
    case Style::noise: return random.next();
    case Style::moderate: return either_sign(random, up_to_bits(random, 2 + random.up_to(5 * size)));
    case Style::text:
    case Style::digits: return characters(random, style, size);
    case Style::extreme: return one_in(random, 4) ? random.next() : edge(random, size);
    case Style::mixed: break;
    }
    switch (random.up_to(5)) {
    case 0: return edge(random, size);
    case 1: return either_sign(random, random.up_to(16));
    case 2:
    case 3: return either_sign(random, up_to_bits(random, 1 + random.up_to(8 * size - 1)));
    default: return random.next();
    }
}

struct Real {
    bool is_negative;
    int exponent;    // biased
    u64 significand; // with its leading bit
};

Real any_real(Random& random, int bias, int bits, Style style) {
    constexpr u64 leading = u64{1} << 63;
    Real real{one_in(random, 3), bias, random.next() | leading};
    if (one_in(random, 4)) real.significand &= ~u64{0} << (63 - random.up_to(7)); // whole numbers and halves
    const auto between = [&](int low, int high) { return bias + low + static_cast<int>(random.up_to(high - low)); };
    const bool is_tame = bits < 32 || (style != Style::mixed && style != Style::extreme);
    switch (random.up_to(is_tame ? 2 : style == Style::mixed ? 6 : 11)) {
    case 0:
    case 1: real.exponent = between(-3, std::min(3, bits - 2)); break;
    case 2: real.exponent = between(-8, std::min(12, bits - 2)); break;
    case 3:
    case 4: real.exponent = between(-70, 70); break;
    case 5: real.exponent = between(-bias + 1, bias); break;
    default:
        const u64 fraction = real.significand >> (1 + random.up_to(20));
        return pick(random, std::array<Real, 8>{{{real.is_negative, 0, 0},
                                                 {real.is_negative, 0, fraction},
                                                 {real.is_negative, 1, real.significand},
                                                 {real.is_negative, bias, leading},
                                                 {real.is_negative, 2 * bias, real.significand},
                                                 {real.is_negative, 2 * bias + 1, leading},
                                                 {!real.is_negative, 2 * bias + 1, leading},
                                                 {real.is_negative, 2 * bias + 1, leading | fraction}}});
    }
    return real;
}

} // namespace

Style draw_style(Random& random) {
    using enum Style;
    return pick(random, std::array{mixed, mixed, mixed, noise, noise, moderate, moderate, text, digits, extreme});
}

u32 draw_integer(Random& random, const Role& role, Style style, unsigned size) {
    u32 value = 0;
    if (role.bits >= 8 * size) {
        value = any_integer(random, style, size);
        if (!role.may_be_negative) value &= ~0U >> (33 - 8 * size);
    } else {
        value = up_to_bits(random, one_in(random, 2) ? role.bits : 1 + random.up_to(role.bits - 1));
        if (role.may_be_negative && one_in(random, role.kind == Kind::count ? 16 : 4)) value = 0 - value;
    }
    value &= ~0U >> (32 - 8 * size);
    return value == 0 && !role.may_be_zero ? 1 : value;
}

std::array<u32, 3> draw_real(Random& random, unsigned width, int bits, Style style) {
    const Real real = any_real(random, width == 4 ? 127 : width == 8 ? 1023 : 16383, bits, style);
    const u64 sign = real.is_negative, exponent = real.exponent, fraction = real.significand << 1;
    const u64 low = width == 4   ? sign << 31 | exponent << 23 | fraction >> 41
                    : width == 8 ? sign << 63 | exponent << 52 | fraction >> 12
                                 : real.significand;
    return {static_cast<u32>(low), static_cast<u32>(low >> 32), static_cast<u32>(sign << 15 | exponent)};
}

} // namespace podlift::harness::automatic
