#pragma once

#include <array>

#include "support/types.hpp"

// The structures of Microsoft's minidumpapiset.h and winnt.h, as far as they are read. All are packed to four bytes.
namespace podlift::harness::minidump {

#pragma pack(push, 4)

struct Location {
    u32 size, offset;
};

struct Header {
    u32 signature, version, stream_count, directory_offset, checksum, time;
    u64 flags;
};

enum class Stream : u32 {
    unused = 0,
    threads = 3,
    modules = 4,
    memory = 5,
    exception = 6,
    system = 7,
    full_memory = 9
};

struct DirectoryEntry {
    Stream stream;
    Location location;
};

struct Memory {
    u64 address;
    Location location;
};

// Its ranges follow it, and their bytes follow one another from `offset` on.
struct FullMemoryList {
    u64 count, offset;
};

struct FullMemory {
    u64 address, size;
};

struct Thread {
    u32 id, suspend_count, priority_class, priority;
    u64 environment_block;
    Memory stack;
    Location context;
};

struct Module {
    u64 address;
    u32 size, checksum, time, name_offset;
    std::array<u8, 84> version_and_symbols;
};

struct Exception {
    u32 thread, padding;
    std::array<u8, 152> record;
    Location context;
};

enum class Architecture : u16 { x86 = 0, amd64 = 9 };

struct Context32 {
    static constexpr u32 has_fsave = 0x8, has_fxsave = 0x20;

    u32 parts;
    std::array<u32, 6> debug_registers;
    std::array<char, 112> fsave;
    u32 gs, fs, es, ds, edi, esi, ebx, edx, ecx, eax, ebp, eip, cs, eflags, esp, ss;
    std::array<char, 512> fxsave;
};

struct Context64 {
    static constexpr u32 has_fxsave = 0x8;

    std::array<u64, 6> home;
    u32 parts, mxcsr;
    u16 cs, ds, es, fs, gs, ss;
    u32 eflags;
    std::array<u64, 6> debug_registers;
    std::array<u64, 16> registers; // They are in the order of their encoding.
    u64 rip;
    std::array<char, 512> fxsave;
};

#pragma pack(pop)

// Under WOW64, slot 1 of the 64-bit thread's local storage points four bytes before its 32-bit context, and the
// first field of its environment block points to the 32-bit one.
inline constexpr u64 wow64_slot_offset = 0x1488, wow64_context_offset = 4;

} // namespace podlift::harness::minidump
