#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/engines/operands.hpp"
#include "harness/trace/cells.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "lifter/isa/move_effect.hpp"
#include "lifter/isa/segment_effect.hpp"
#include "lifter/isa/x87_effect.hpp"

namespace podlift::harness {

// What an instruction reads and writes, as far as that does not depend on the run.
struct Footprint {
    Footprint(const Environment& environment, Address address, std::optional<lifter::Operation> decoded);

    std::optional<lifter::Operation> instruction; // A stub has none.
    lifter::RegisterEffect registers;
    lifter::FlagEffect flags; // for a count of 1
    lifter::SegmentEffect segments;
    lifter::X87Effect x87;
    lifter::MoveEffect moved;
    lifter::CountSource count_source = lifter::CountSource::none;
    bool uses_fpu = false;
    bool touches_memory = false;
    mutable u64 executions = 0;
};

// Adjacent cells whose values arrive unchanged. Several flags can be copied into one byte.
struct Copy {
    Cell to, from;
    u32 size = 1;
};

// One run of an instruction on the oracle: its effects, with that run's count, addresses and physical x87 registers.
struct Event {
    void begin(const Footprint& what, const Cpu& cpu, const Space& memory);
    // Only now is it known how far a repeated instruction went, and whether a cmov moved.
    void end(const Result& after, bool is_last);

    bool has_written(Place place) const;

    // Its operands as they were, each as "name = value".
    std::vector<std::string> inputs() const;

    const Footprint* footprint = nullptr;
    u64 execution = 0; // from 1
    Cpu before;
    bool has_faulted = false;

    CpuCells reads;
    CpuCells may_write;
    CpuCells writes;         // It has replaced these, though perhaps with the same value.
    u32 undefined_flags = 0; // They are among those that it writes.
    std::vector<MemoryAccess> accesses;

    // Every result depends on `operands`. If there are copies, each also depends on its own source; if there are none,
    // every result also depends on all the memory that was read.
    CpuCells operands;
    std::vector<Copy> copies;

private:
    void resolve_x87();
    void resolve_copies();

    std::array<std::array<u8, 10>, 2> first_bytes_{}; // of the first two accesses
};

} // namespace podlift::harness
