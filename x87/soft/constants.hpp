#pragma once

#include "x87/soft/rounding.hpp"

// Each is chopped to 128 bits.
namespace podlift::x87::soft {

inline constexpr Wide pi{join(0xc90fdaa22168c234, 0xc4c6628b80dc1cd1), 1};
inline constexpr Wide log2_10{join(0xd49a784bcd1b8afe, 0x492bf6ff4dafdb4c), 1};
inline constexpr Wide log2_e{join(0xb8aa3b295c17f0bb, 0xbe87fed0691d3e88), 0};
inline constexpr Wide log10_2{join(0x9a209a84fbcff798, 0x8f8959ac0b7c9178), -2};
inline constexpr Wide ln_2{join(0xb17217f7d1cf79ab, 0xc9e3b39803f2f6af), -1};

} // namespace podlift::x87::soft
