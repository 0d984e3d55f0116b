#pragma once

#include <string_view>
#include <vector>

#include "harness/tools/cycles/pipeline.hpp"

namespace podlift::harness::cycles {

struct TracedInstruction {
    lifter::Operation instruction;
    std::vector<MemoryAccess> accesses;
    Address next = 0;
    u32 repeats = 0;
    u16 control_word = 0;
};

// What ran from the label `timed_begin` until `timed_end`.
using Trace = std::vector<TracedInstruction>;

// Assembles a source laid out like those in examples/ and runs it on plain Unicorn, whose hooks report the accesses.
Trace trace_source(std::string_view source);

// The same for a few instructions, with `|` between them. esi and edi point at `buf` and `buf+512`, 1 KiB of 1.5f.
Trace trace_code(std::string_view timed, std::string_view setup = "");

// With an empty branch predictor, and after enough runs to train it.
Profile first_run(const Trace& trace, Processor processor);
Profile trained_run(const Trace& trace, Processor processor);

// By position in the code, among those that ran.
const InstructionProfile& nth(const Profile& profile, std::size_t index);

} // namespace podlift::harness::cycles
