#pragma once

#include "runtime/instructions/flags.hpp"

// Decimal adjustment. `direction` is 1 after an addition and -1 after a subtraction.
namespace podlift {

PODLIFT_INLINE u8 adjust_packed(Flags& flags, u8 al, int direction) {
    flags.af = flags.af || (al & 0xf) > 9;
    const bool adjusts_high = flags.cf || al > 0x99;
    const int low_adjusted = al + (flags.af ? 6 * direction : 0);
    flags.cf = adjusts_high || low_adjusted < 0;
    return set_result_flags<u8>(flags, low_adjusted + (adjusts_high ? 0x60 * direction : 0));
}

PODLIFT_INLINE u16 adjust_unpacked(Flags& flags, u16 ax, int direction) {
    flags.cf = flags.af = flags.af || (ax & 0xf) > 9;
    return (ax + (flags.af ? 0x106 * direction : 0)) & 0xff0f;
}

PODLIFT_INLINE u8 daa(Flags& flags, u8 al) { return adjust_packed(flags, al, 1); }
PODLIFT_INLINE u8 das(Flags& flags, u8 al) { return adjust_packed(flags, al, -1); }
PODLIFT_INLINE u16 aaa(Flags& flags, u16 ax) { return adjust_unpacked(flags, ax, 1); }
PODLIFT_INLINE u16 aas(Flags& flags, u16 ax) { return adjust_unpacked(flags, ax, -1); }

PODLIFT_INLINE u16 aam(Flags& flags, u16 ax, u8 base) {
    if (base == 0) stop(Reason::divide);
    const u8 al = static_cast<u8>(ax);
    return al / base << 8 | set_result_flags<u8>(flags, al % base);
}

PODLIFT_INLINE u16 aad(Flags& flags, u16 ax, u8 base) { return set_result_flags<u8>(flags, ax + (ax >> 8) * base); }

} // namespace podlift
