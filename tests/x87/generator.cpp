#include "tests/x87/generator.hpp"

#include <algorithm>

namespace podlift::x87::test {

using soft::bias, soft::encode, soft::integer_bit, soft::quiet_bit, soft::top_exponent;

std::uint64_t Generator::significand() {
    constexpr int widths[] = {1, 2, 11, 12, 24, 25, 32, 40, 41, 53, 54, 64};
    const std::uint64_t unit = 1ULL << (64 - (one_in(3) ? between(1, 64) : widths[bits() % std::size(widths)]));
    std::uint64_t pattern = bits();
    switch (between(0, 7)) {
    case 0: pattern = ~0ULL; break;
    case 1: pattern = unit | 1ULL << between(0, 63); break;
    case 2: pattern = (~0ULL << between(0, 63)) ^ (~0ULL << between(0, 63)); break;
    case 3: return ((pattern & -unit) + between(-2, 2)) | integer_bit;
    default: break;
    }
    return (pattern & -unit) | integer_bit;
}

std::uint64_t Generator::integer() {
    const std::uint64_t magnitude = one_in(16) ? 0 : significand() >> (one_in(2) ? between(0, 8) : between(0, 63));
    return one_in(2) ? -magnitude : magnitude;
}

Float80 Generator::ordinary(int lowest_exponent, int highest_exponent) {
    const bool negative = one_in(2);
    const int exponent = between(lowest_exponent, highest_exponent);
    return encode(negative, bias + exponent, significand());
}

Float80 Generator::special() {
    const bool negative = one_in(2);
    const std::uint64_t pattern = significand();
    switch (between(0, 10)) {
    case 0:
    case 1: return soft::zero(negative);
    case 2:
    case 3: return soft::infinity(negative);
    case 4: return encode(negative, top_exponent, pattern | quiet_bit);
    case 5: return encode(negative, top_exponent, (pattern & ~quiet_bit) | 1);
    case 6: return encode(negative, 0, pattern >> between(1, 63));               // denormal
    case 7: return encode(negative, 0, pattern);                                 // pseudo-denormal
    case 8: return encode(negative, top_exponent, pattern & ~integer_bit);       // pseudo-NaN or pseudo-infinity
    case 9: return encode(negative, between(1, 0x7ffe), pattern & ~integer_bit); // unnormal
    default: return soft::one(negative);
    }
}

Float80 Generator::value() {
    if (exponents) return ordinary(exponents->first, exponents->second);
    // Where a format, an integer store or the fast model's range ends, and where a product of two gets there.
    constexpr int edges[] = {-16382, -16350, -8191, -1074, -1022, -760, -700, -350, -149, -126, 15,   30,
                             31,     50,     59,    63,    127,   350,  377,  700,  1023, 8191, 16383};
    switch (between(only_ordinary ? 3 : 0, 7)) {
    case 0:
    case 1: return special();
    case 2: {
        const int edge = one_in(8) ? between(-16382, 16383) : edges[bits() % std::size(edges)];
        return ordinary(std::max(edge - 2, -16382), std::min(edge + 2, 16383));
    }
    case 3: return ordinary(-70, 70);
    case 4: return ordinary(-2, 2);
    default: return ordinary(-14, 32);
    }
}

Float80 Generator::close_to(Float80 other) {
    if (one_in(2)) other.sign_exponent ^= soft::sign_bit;
    if (one_in(2)) other.significand ^= significand() >> between(1, 63);
    const int exponent = (other.sign_exponent & top_exponent) + (one_in(2)   ? 0
                                                                 : one_in(2) ? between(-2, 2)
                                                                             : between(-67, 67));
    if (exponent > 0 && exponent < 0x7fff) other.sign_exponent = (other.sign_exponent & soft::sign_bit) | exponent;
    return other;
}

std::uint64_t Generator::ieee(int exponent_bits, int fraction_bits, Float80 neighbour) {
    const int all_ones = (1 << exponent_bits) - 1;
    const Float80 model = one_in(3) ? close_to(neighbour) : value();
    const int unbiased = static_cast<int>(model.sign_exponent & top_exponent) - bias;
    const std::uint64_t exponent = std::clamp(unbiased + all_ones / 2, 0, all_ones);
    const std::uint64_t sign = model.sign_exponent >> 15;
    return (sign << exponent_bits | exponent) << fraction_bits | model.significand << 1 >> (64 - fraction_bits);
}

Situation Generator::situation(std::uint16_t control, unsigned depth) {
    Situation result;
    State& fpu = result.fpu;
    fpu.control = control;
    fpu.status = bits() & (status::conditions | status::top | status::inexact | (one_in(8) ? 0x7f : 0));
    for (unsigned i = 0; i < 8; ++i) {
        fpu.st(i) = i > 0 && one_in(3) ? close_to(fpu.st(0)) : value();
        if (i < depth) fpu.occupied |= 1 << fpu.physical(i);
    }
    result.flags = {one_in(2), one_in(2), one_in(2), one_in(2), one_in(2), one_in(2)};
    return result;
}

Situation Generator::situation_for(const Form& form, std::uint16_t control) {
    Situation result = situation(control, std::max<unsigned>(form.reads, between(0, 7)));
    if (one_in(12)) result.fpu.occupied = bits();
    fill_memory(form.memory, result);
    return result;
}

void Generator::fill_memory(Memory kind, Situation& situation) {
    const Float80 top = situation.fpu.st(0);
    switch (kind) {
    case Memory::none: break;
    case Memory::f32: situation.cell<std::uint64_t>().store(ieee(8, 23, top)); break;
    case Memory::f64: situation.cell<std::uint64_t>().store(ieee(11, 52, top)); break;
    case Memory::f80: situation.cell<Float80>().store(value()); break;
    case Memory::i16: situation.cell<std::int64_t>().store(static_cast<std::int64_t>(integer()) >> 48); break;
    case Memory::i32: situation.cell<std::int64_t>().store(static_cast<std::int64_t>(integer()) >> 32); break;
    case Memory::i64: situation.cell<std::uint64_t>().store(integer()); break;
    case Memory::bcd: {
        const int length = between(0, 9), base = one_in(8) ? 16 : 10;
        for (int i = 0; i < 9; ++i) {
            const int low = between(0, base - 1), high = between(0, base - 1);
            situation.memory[i] = i < length ? high << 4 | low : 0;
        }
        situation.memory[9] = bits();
        break;
    }
    case Memory::control_word:
    case Memory::image16:
    case Memory::image32:
        for (std::uint8_t& byte : situation.memory) byte = bits();
        situation.memory[0] |= status::exceptions;
        break;
    }
}

} // namespace podlift::x87::test
