// Watcom's register convention on GCC: arguments in eax, edx, ebx and ecx, then on the stack, which the callee pops.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef int Fixed; // 16.16

// Parameters arrive in eax, edx, ecx and on the stack. GCC passes none in ebx: a routine reads it with ebx_on_entry,
// before anything else, and is called through call_with_ebx.
#define ROUTINE __attribute__((regparm(3), stdcall, noipa))
#define INLINE static inline __attribute__((always_inline))

// The first two arguments of the routines that VARIANT.EXE gives other registers than the manifest guesses.
#ifdef VARIANT
#define GUESSED_ORDER(eax, edx) edx, eax
#else
#define GUESSED_ORDER(eax, edx) eax, edx
#endif

INLINE u32 ebx_on_entry(void) {
    register u32 ebx __asm__("ebx");
    __asm__ volatile("" : "=r"(ebx));
    return ebx;
}

#define call_with_ebx(routine, eax, edx, ebx, ecx)                                                    \
    ({                                                                                                \
        u32 a_ = (u32)(eax), d_ = (u32)(edx), b_ = (u32)(ebx), c_ = (u32)(ecx);                       \
        __asm__ volatile("call " #routine : "+a"(a_), "+d"(d_), "+c"(c_) : "b"(b_) : "memory", "cc"); \
        (int)a_;                                                                                      \
    })

// The same, with the elements of an array as stack arguments.
#define call_with_stack(routine, eax, edx, ebx, ecx, array)                                   \
    ({                                                                                        \
        u32 a_ = (u32)(eax), d_ = (u32)(edx), b_ = (u32)(ebx), c_ = (u32)(ecx);               \
        __asm__ volatile(                                                                     \
            ".set slot, %c5\n .rept %c5 / 4\n .set slot, slot - 4\n pushl slot(%4)\n .endr\n" \
            "call " #routine                                                                  \
            : "+a"(a_), "+d"(d_), "+c"(c_)                                                    \
            : "b"(b_), "S"(array), "i"(sizeof(array))                                         \
            : "memory", "cc");                                                                \
        (int)a_;                                                                              \
    })

// For the assembly routines that also take esi and edi, and keep no register.
#define call_kernel(routine, eax, edx, ebx, ecx, esi, edi)                            \
    ({                                                                                \
        u32 a_ = (u32)(eax), d_ = (u32)(edx), b_ = (u32)(ebx), c_ = (u32)(ecx);       \
        u32 s_ = (u32)(esi), t_ = (u32)(edi);                                         \
        __asm__ volatile("push %%ebp\n call " #routine "\n pop %%ebp"                 \
                         : "+a"(a_), "+d"(d_), "+b"(b_), "+c"(c_), "+S"(s_), "+D"(t_) \
                         :                                                            \
                         : "memory", "cc");                                           \
        (int)a_;                                                                      \
    })

// For the routines that take st0 and leave their result there.
#define call_x87(routine, argument)                                      \
    ({                                                                   \
        long double x_ = (argument);                                     \
        __asm__("call " #routine : "+t"(x_) : : "st(6)", "st(7)", "cc"); \
        x_;                                                              \
    })

INLINE Fixed mul16(Fixed a, Fixed b) {
    __asm__("imull %1\n shrd $16, %%edx, %%eax" : "+a"(a) : "rm"(b) : "edx", "cc");
    return a;
}

// Faults if the quotient does not fit.
INLINE Fixed div16(Fixed a, Fixed b) {
    int low = a << 16, high = a >> 16;
    __asm__ volatile("idivl %2" : "+a"(low), "+d"(high) : "rm"(b) : "cc");
    return low;
}

INLINE int clamp(int value, int low, int high) { return value > high ? high : value < low ? low : value; }

typedef union {
    float value;
    u32 bits;
} FloatBits;

INLINE u32 float_bits(float value) { return (FloatBits){.value = value}.bits; }

INLINE float float_from_bits(u32 bits) { return (FloatBits){.bits = bits}.value; }
