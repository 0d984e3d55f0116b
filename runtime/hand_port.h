/* The interface of hand ports, for C99 and C++. hand_port.rs is the same for Rust. */
#ifndef PODLIFT_HAND_PORT_H
#define PODLIFT_HAND_PORT_H

#include <stdint.h>
#include <string.h>

/* The version is part of each routine's symbol. It changes if a compiled hand port would no longer work. */
#define PODLIFT_HAND_PORT_PREFIX "podlift_v1_"

#ifdef __cplusplus
#define PODLIFT_HAND_PORT_LINKAGE extern "C" __attribute__((visibility("default")))
#else
#define PODLIFT_HAND_PORT_LINKAGE __attribute__((visibility("default")))
#endif

/* Starts the function that takes the place of a routine. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a parameter */
#define PODLIFT_HAND_PORT(routine, guest) PODLIFT_HAND_PORT_LINKAGE void podlift_v1_##routine(podlift_guest* guest)

enum {
    PODLIFT_CF = 0x1,
    PODLIFT_PF = 0x4,
    PODLIFT_AF = 0x10,
    PODLIFT_ZF = 0x40,
    PODLIFT_SF = 0x80,
    PODLIFT_OF = 0x800
};
enum { PODLIFT_MEMORY_FAULT = 10, PODLIFT_DIVIDE_FAULT = 11 };

typedef struct podlift_float80 {
    uint64_t significand;
    uint16_t sign_exponent;
} podlift_float80;

/* hand_x87.h and hand_checkpoints.h, which are included below, make these easy to use. */
enum {
    PODLIFT_FADD,
    PODLIFT_FSUB,
    PODLIFT_FMUL,
    PODLIFT_FDIV,
    PODLIFT_FPATAN,
    PODLIFT_FCOM,
    PODLIFT_FSQRT,
    PODLIFT_FRNDINT,
    PODLIFT_FSIN,
    PODLIFT_FCOS
};
enum { PODLIFT_I16, PODLIFT_I32, PODLIFT_I64, PODLIFT_F32, PODLIFT_F64 };

typedef struct podlift_checkpoint {
    const char* file;
    const char* place; /* such as "eax" or "st0" */
    uint32_t line, address;
    uint32_t pass;         /* from 1; 0 for the next */
    podlift_float80 value; /* an integer is in the significand */
} podlift_checkpoint;

/* The processor at the routine's entry: esp points at the return address, which podlift pops afterwards.
   For `ret 8`, add 8 to esp. A fault ends the run: then `read`, `write`, `call` and `fault` do not return. */
typedef struct podlift_guest podlift_guest;
struct podlift_guest {
    uint32_t eax, ecx, edx, ebx, esp, ebp, esi, edi;
    uint32_t eflags;
    uint16_t x87_control, x87_status;
    uint32_t x87_depth; /* how many of `st` are in use */
    podlift_float80 st[8];

    /* Where these bytes of guest memory are on the host. It is a fault unless the guest may access them all. */
    const void* (*read)(podlift_guest* guest, uint32_t address, uint32_t size);
    void* (*write)(podlift_guest* guest, uint32_t address, uint32_t size);
    /* Does what `call` does, for a routine of the manifest that the original can reach. */
    void (*call)(podlift_guest* guest, const char* routine);
    void (*fault)(podlift_guest* guest, uint32_t kind);
    /* As `fld qword` and `fstp qword`. */
    void (*push)(podlift_guest* guest, double value);
    double (*pop)(podlift_guest* guest);

    /* The x87's operations on values that are not on its stack. They obey x87_control, and set x87_status. */
    podlift_float80 (*calculate)(podlift_guest* guest, uint32_t operation, podlift_float80 a, podlift_float80 b);
    podlift_float80 (*widen)(podlift_guest* guest, uint32_t format, uint64_t bits);
    uint64_t (*narrow)(podlift_guest* guest, uint32_t format, podlift_float80 value);

    void (*check)(podlift_guest* guest, const podlift_checkpoint* checkpoint);
};

#define PODLIFT_ACCESSORS(name, type)                                                             \
    static inline type podlift_load_##name(podlift_guest* guest, uint32_t address) {              \
        type value;                                                                               \
        memcpy(&value, guest->read(guest, address, sizeof value), sizeof value);                  \
        return value;                                                                             \
    }                                                                                             \
    static inline void podlift_store_##name(podlift_guest* guest, uint32_t address, type value) { \
        memcpy(guest->write(guest, address, sizeof value), &value, sizeof value);                 \
    }

PODLIFT_ACCESSORS(u8, uint8_t)
PODLIFT_ACCESSORS(u16, uint16_t)
PODLIFT_ACCESSORS(u32, uint32_t)
PODLIFT_ACCESSORS(u64, uint64_t)
PODLIFT_ACCESSORS(i16, int16_t)
PODLIFT_ACCESSORS(i32, int32_t)
PODLIFT_ACCESSORS(f32, float)
PODLIFT_ACCESSORS(f64, double)

#undef PODLIFT_ACCESSORS

#include "hand_checkpoints.h"
#include "hand_x87.h"

#endif
