#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/engines/operands.hpp"
#include "harness/engines/place.hpp"

namespace podlift::harness {

// What an instruction reads and writes, as far as that does not depend on the run.
struct Footprint {
    Footprint(const Environment& environment, Address address, std::optional<lifter::Instruction> decoded);

    std::optional<lifter::Instruction> instruction; // none for a stub
    u8 registers_read = 0;                          // a register that is written only in part counts as read
    u8 registers_written = 0;
    u32 flags_read = 0, flags_written = 0;
    bool uses_fpu = false;
    bool touches_memory = false;
    mutable u64 executions = 0;
};

// One run of an instruction on the oracle.
struct Step {
    // Before it runs.
    void begin(const Footprint& what, const Cpu& cpu, const Space& memory);
    // A repeated instruction only now knows how far it went.
    void end(const Cpu& after);

    bool reads(Place place) const;
    bool writes(Place place) const;

    // Its operands as they were, each as "name = value".
    std::vector<std::string> inputs() const;

    const Footprint* footprint = nullptr;
    u64 execution = 0; // from 1
    Cpu before;
    std::vector<MemoryAccess> accesses;
    std::array<std::array<u8, 10>, 2> first_bytes{}; // of the first two accesses
};

} // namespace podlift::harness
