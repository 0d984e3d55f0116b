// What the host needs of 32-bit Linux, without a C library.
#pragma once

#include "watcom.h"

__attribute__((noreturn)) void quit(int status);
__attribute__((noreturn)) void fail(const char* message);
void write_output(const void* bytes, u32 size);

// Zeroed memory wherever the kernel puts it. The alignment is a power of two.
void* map_memory(u32 size, u32 alignment);

// Maps a PE file's headers and sections at their addresses, and returns its entry point.
typedef void EntryPoint(void);
EntryPoint* load_image(const char* path);
