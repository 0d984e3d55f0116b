// Sines of 16.16 angles, from a table of a quarter turn that is empty until it is built.
#include "renderer.h"

enum { ANGLE_SHIFT = 3, LAST_ENTRY = QUARTER_TURN >> ANGLE_SHIFT };

extern Fixed sine_table[LAST_ENTRY + 1];

ROUTINE void build_sine_table(void) {
    for (int i = 0; i <= LAST_ENTRY; ++i) {
        long double value = (i << ANGLE_SHIFT) / 65536.0L;
        __asm__("fsin" : "+t"(value));
        sine_table[i] = low_dword(value * 65536 + 0x1.8p52F);
    }
}

// The angle is from 0 to a half turn.
ROUTINE Fixed sin16(Fixed angle) {
    if (angle > QUARTER_TURN) angle = 2 * QUARTER_TURN - angle;
    return sine_table[angle >> ANGLE_SHIFT];
}

ROUTINE Fixed cos16(Fixed angle) { return sin16(angle + QUARTER_TURN); }
