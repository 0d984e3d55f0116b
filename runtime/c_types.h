/* The types that the C interfaces of all ports share. interface/process.rs has the same for Rust. */
#ifndef PODLIFT_C_TYPES_H
#define PODLIFT_C_TYPES_H

#include <stdint.h>

#include "hand_port.h"

/* Why a call ended. hand_port.h has PODLIFT_MEMORY_FAULT and PODLIFT_DIVIDE_FAULT, and outcome.hpp has them all. */
enum {
    PODLIFT_RETURNED = 0,
    PODLIFT_IMPORT_TRAP = 30,
    PODLIFT_UNKNOWN_TARGET_TRAP = 37,
    PODLIFT_CODE_WRITE_TRAP = 38,
    PODLIFT_CRASH = 70 /* the host ran out of memory, or its own code threw an exception */
};

/* The texts last as long as the program. */
typedef struct podlift_outcome {
    uint32_t reason;         /* 0 if all went well; results are stored only then */
    uint32_t instruction;    /* the address of the one that could not be done; 0 for an access by the host */
    uint32_t detail;         /* the address that was accessed or jumped to */
    const char* what;        /* the reason in words, such as "divide error" */
    const char* import_name; /* null unless the reason is an import */
} podlift_outcome;

enum { PODLIFT_FILE_MISSING = 1, PODLIFT_OTHER_BUILD = 2, PODLIFT_NO_MEMORY = 3 };

/* Why a process could not be made. */
typedef struct podlift_error {
    uint32_t kind;
    char message[1024];
} podlift_error;

typedef struct podlift_registers {
    uint32_t eax, ecx, edx, ebx, ebp, esi, edi;
    uint32_t eflags;
    uint32_t x87_depth; /* how many of `st` are in use */
    podlift_float80 st[8];
} podlift_registers;

#endif
