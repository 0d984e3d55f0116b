#pragma once

#include "harness/cases/random.hpp"
#include "harness/inputs/automatic/roles.hpp"

// Random values for inputs. They are built from integers alone, so that every host draws the same.
namespace podlift::harness::automatic {

// The mood of one run. Drawing every input from one mixture would never give a buffer of only text, or only sane
// floats.
enum class Style { mixed, noise, moderate, text, digits, extreme };

inline bool one_in(Random& random, u64 count) { return random.up_to(count - 1) == 0; }

template <class Range>
const auto& pick(Random& random, const Range& range) {
    return range[random.up_to(std::size(range) - 1)];
}

Style draw_style(Random& random);

u32 draw_integer(Random& random, const Role& role, Style style, unsigned size);

// The bytes of a float that is `width` bytes long, as dwords. `bits` bounds its size as it does an integer's.
std::array<u32, 3> draw_real(Random& random, unsigned width, int bits, Style style);

} // namespace podlift::harness::automatic
