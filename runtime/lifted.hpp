#pragma once

// All that a lifted routine needs.

#include "runtime/frame.hpp"
#include "runtime/instructions/arithmetic.hpp"
#include "runtime/instructions/bits.hpp"
#include "runtime/instructions/decimal.hpp"
#include "runtime/instructions/flags.hpp"
#include "runtime/instructions/mmx.hpp"
#include "runtime/instructions/moves.hpp"
#include "runtime/instructions/multiply.hpp"
#include "runtime/instructions/plain.hpp"
#include "runtime/instructions/shifts.hpp"
#include "runtime/instructions/strings.hpp"
#include "runtime/x87_choice.hpp"

namespace podlift {

using x87::st0, x87::st1, x87::st2, x87::st3, x87::st4, x87::st5, x87::st6, x87::st7;

// In a long function g++ does not remove a view that is never read, and then keeps the register behind it in memory.
PODLIFT_INLINE void read_once(auto...) {}

} // namespace podlift

// Declares the locals of a routine: the registers and their parts, flags, mem, stack, fpu, cpu and at.
#define PODLIFT_LOCALS_WITH(machine, Fpu)                                                                   \
    u32 eax = (machine).cpu.eax, ecx = (machine).cpu.ecx, edx = (machine).cpu.edx, ebx = (machine).cpu.ebx; \
    u32 esp = (machine).cpu.esp, ebp = (machine).cpu.ebp, esi = (machine).cpu.esi, edi = (machine).cpu.edi; \
    LowByte al{eax}, cl{ecx}, dl{edx}, bl{ebx};                                                             \
    HighByte ah{eax}, ch{ecx}, dh{edx}, bh{ebx};                                                            \
    LowWord ax{eax}, cx{ecx}, dx{edx}, bx{ebx}, sp{esp}, bp{ebp}, si{esi}, di{edi};                         \
    Address eip = (machine).cpu.eip;                                                                        \
    Memory mem{(machine).memory, esp};                                                                      \
    Stack stack{mem, esp};                                                                                  \
    StorageOf<Fpu> fpu_storage{(machine).cpu.fpu};                                                          \
    Frame<Fpu> cpu{(machine), eax, ecx, edx, ebx, esp, ebp, esi, edi, eip, fpu_storage};                    \
    [[maybe_unused]] Flags& flags = cpu.flags;                                                              \
    [[maybe_unused]] auto&& fpu = cpu.x87_model();                                                          \
    [[maybe_unused]] InstructionMark<Fpu> at{cpu, eip};                                                     \
    read_once(+al, +cl, +dl, +bl, +ah, +ch, +dh, +bh, +ax, +cx, +dx, +bx, +sp, +bp, +si, +di, stack.esp)

#define PODLIFT_LOCALS(machine) PODLIFT_LOCALS_WITH(machine, x87::Reference)

// Adds mm0 to mm7.
#define PODLIFT_MMX_LOCALS()                                                         \
    [[maybe_unused]] MmxRegister mm0{fpu, 0}, mm1{fpu, 1}, mm2{fpu, 2}, mm3{fpu, 3}; \
    [[maybe_unused]] MmxRegister mm4{fpu, 4}, mm5{fpu, 5}, mm6{fpu, 6}, mm7{fpu, 7}
