#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/engines/operands.hpp"
#include "harness/trace/cells.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "lifter/isa/move_effect.hpp"
#include "lifter/isa/x87_effect.hpp"

namespace podlift::harness {

// What an instruction reads and writes, as far as that does not depend on the run.
struct Footprint {
    Footprint(const Environment& environment, Address address, std::optional<lifter::Operation> decoded);

    bool is(lifter::Kind kind) const { return instruction && instruction->kind == kind; }

    std::optional<lifter::Operation> instruction; // A stub has none.
    lifter::RegisterEffect registers;
    lifter::FlagEffect flags; // for a count of 1
    lifter::SegmentEffect segments;
    lifter::X87Effect x87;
    lifter::MoveEffect moved;
    lifter::CountSource count_source = lifter::CountSource::none;
    bool is_repeated = false;
    bool uses_fpu = false;
    bool touches_memory = false;
    mutable u64 executions = 0;
};

// Adjacent cells whose values arrive unchanged. Several flags can be copied into one byte.
struct Copy {
    Cell to, from;
    u32 size = 1;
};

// One run of an instruction: its effects, with that run's count, addresses and physical x87 registers.
struct Event {
    // `before` must be set, at least in the registers that give the instruction's addresses and count.
    void begin(Address at, const Footprint& what, const Space& memory);
    // Only now is it known how far a repeated instruction went.
    void end(Address going_to, const Paused& after, bool is_fault);
    // Gives the members from `reads` on. It needs the whole of both states, to tell whether a cmov moved, for example.
    void resolve_cells(const Cpu& after);

    // The first bytes of what this one of `accesses` has read.
    std::span<const u8> bytes_read(const MemoryAccess& access) const;
    bool has_written(Place place) const;

    // Gives the operands as they were, each as "name = value".
    std::vector<std::string> inputs() const;

    Address address = 0, next = 0;
    const Footprint* footprint = nullptr;
    u64 execution = 0; // from 1
    Cpu before;
    bool has_faulted = false; // It was the last of a call that did not return.
    u32 turns = 0;            // of a repeated instruction
    lifter::FlagEffect flags;
    std::vector<MemoryAccess> accesses;

    CpuCells reads;
    CpuCells may_write;
    CpuCells writes; // It has replaced these, though perhaps with the same value.

    // Every result depends on `operands`. If there are copies, each also depends on its own source; if there are none,
    // every result also depends on all the memory that was read.
    CpuCells operands;
    std::vector<Copy> copies;

private:
    void resolve_x87();
    void resolve_copies();

    static constexpr u32 bytes_kept = 10;

    u32 count_ = 1;
    std::array<std::array<u8, bytes_kept>, 2> first_bytes_{}; // No instruction reads more than two places.
};

} // namespace podlift::harness
