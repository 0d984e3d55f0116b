#pragma once

#include "runtime/types.hpp"
#include "x87/state.hpp"

namespace podlift {

namespace eflags {
inline constexpr u32 cf = 0x1, pf = 0x4, af = 0x10, zf = 0x40, sf = 0x80, tf = 0x100, df = 0x400, of = 0x800;
inline constexpr u32 arithmetic = cf | pf | af | zf | sf | of;
inline constexpr u32 always_set = 0x202; // bit 1, and interrupts enabled
inline constexpr u32 inert = 0x244000;   // NT, AC and ID: a program can toggle them, which is how it detects the CPU
} // namespace eflags

struct Flags {
    bool cf = false, pf = false, af = false, zf = false, sf = false, df = false, of = false;
    u32 inert = 0;

    PODLIFT_INLINE u32 pack() const {
        return eflags::always_set | inert | cf * eflags::cf | pf * eflags::pf | af * eflags::af | zf * eflags::zf |
               sf * eflags::sf | df * eflags::df | of * eflags::of;
    }

    PODLIFT_INLINE static Flags unpack(u32 word) {
        return {(word & eflags::cf) != 0, (word & eflags::pf) != 0, (word & eflags::af) != 0, (word & eflags::zf) != 0,
                (word & eflags::sf) != 0, (word & eflags::df) != 0, (word & eflags::of) != 0, word & eflags::inert};
    }

    friend bool operator==(const Flags&, const Flags&) = default;
};

// The selectors of a 32-bit Linux process, so that the host CPU can run a guest as it is.
inline constexpr u16 code_selector = 0x23, data_selector = 0x2b, fs_selector = 0x07, gs_selector = 0x0f;

// All segments are flat but these two, which point at the thread's blocks.
inline constexpr Address fs_base = 0xfd800000;
inline constexpr Address gs_base = 0xfd820000;

// The return address of a call that the host makes. Nothing runs there.
inline constexpr Address way_out = 0xfe000000;

enum class Segment { es, cs, ss, ds, fs, gs };

// Whether a segment register may take this selector. Any other load would leave the flat model, and is a trap.
constexpr bool keeps_flat_model(Segment segment, u16 selector) {
    switch (segment) {
    case Segment::cs: return selector == code_selector;
    case Segment::ss: return selector == data_selector;
    case Segment::fs: return selector == fs_selector;
    case Segment::gs: return selector == gs_selector;
    default: return selector == data_selector || selector == code_selector;
    }
}

struct Cpu {
    u32 eax = 0, ecx = 0, edx = 0, ebx = 0, esp = 0, ebp = 0, esi = 0, edi = 0;
    Address eip = 0;
    Flags flags;
    u16 ds = data_selector, es = data_selector; // the other selectors cannot change
    x87::State fpu;

    friend bool operator==(const Cpu&, const Cpu&) = default;
};

struct GeneralRegister {
    const char* name;
    u32 Cpu::* member;
};

// In the order of their encoding.
inline constexpr GeneralRegister general_registers[8] = {{"eax", &Cpu::eax}, {"ecx", &Cpu::ecx}, {"edx", &Cpu::edx},
                                                         {"ebx", &Cpu::ebx}, {"esp", &Cpu::esp}, {"ebp", &Cpu::ebp},
                                                         {"esi", &Cpu::esi}, {"edi", &Cpu::edi}};

} // namespace podlift
