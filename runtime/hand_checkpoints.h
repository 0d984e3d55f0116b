/* Checkpoints for hand ports. Include hand_port.h, which includes this.

   PODLIFT_CHECK(guest, 0x401234, eax, value) gives `value`, and claims that the original has it in eax when it comes to
   0x401234. The first time, the claim is about the original's first pass there, and so on. The forms that end in _ON
   name the pass, from 1. Only the build that explains a mismatch looks at the claims; in any other they are no code. */
#ifndef PODLIFT_HAND_CHECKPOINTS_H
#define PODLIFT_HAND_CHECKPOINTS_H

#include "hand_port.h"

#define PODLIFT_CHECK(guest, address, place, value) PODLIFT_CHECK_ON(guest, address, 0, place, value)
#define PODLIFT_CHECK_X87(guest, address, place, value) PODLIFT_CHECK_X87_ON(guest, address, 0, place, value)

#define PODLIFT_CHECK_ON(guest, address, pass, place, value) \
    podlift_checked_integer(guest, __FILE__, __LINE__, address, pass, #place, value)
#define PODLIFT_CHECK_X87_ON(guest, address, pass, place, value) \
    podlift_checked_real(guest, __FILE__, __LINE__, address, pass, #place, value)

#define PODLIFT_VANISHING static inline __attribute__((always_inline))

PODLIFT_VANISHING podlift_float80 podlift_checked_real(podlift_guest* guest, const char* file, uint32_t line,
                                                       uint32_t address, uint32_t pass, const char* place,
                                                       podlift_float80 value) {
    const podlift_checkpoint checkpoint = {file, place, line, address, pass, value};
#ifdef PODLIFT_CHECKPOINTS
    guest->check(guest, &checkpoint);
#endif
    (void)guest;
    return checkpoint.value;
}

PODLIFT_VANISHING uint32_t podlift_checked_integer(podlift_guest* guest, const char* file, uint32_t line,
                                                   uint32_t address, uint32_t pass, const char* place, uint32_t value) {
    const podlift_float80 bits = {value, 0};
    podlift_checked_real(guest, file, line, address, pass, place, bits);
    return value;
}

#ifdef __cplusplus
// This gives a podlift::Real back as it came.
template <class Real, class = decltype(&Real::rndint)>
PODLIFT_VANISHING Real podlift_checked_real(podlift_guest* guest, const char* file, uint32_t line, uint32_t address,
                                            uint32_t pass, const char* place, Real value) {
    podlift_checked_real(guest, file, line, address, pass, place, static_cast<podlift_float80>(value));
    return value;
}
#endif

#undef PODLIFT_VANISHING

#endif
