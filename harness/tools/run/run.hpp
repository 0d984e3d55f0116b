#pragma once

#include <array>

#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// One case's result on one engine.
struct RunReport {
    Outcome outcome;
    Address eip = 0;
    std::array<u32, 8> registers{};
    u32 eflags = 0;
    u16 x87_control = 0, x87_status = 0;
    std::vector<std::string> x87_stack; // from st0, as far as it is not empty
    std::vector<std::string> stub_calls;
    std::vector<Patch> changes;
};

// `port` is needed for the lifted engine only. Throws Error if the case cannot be made or the engine not started.
RunReport run_case(const Subject& subject, const ListedRoutine& routine, const CaseOptions& source, u64 index,
                   EngineKind kind, const BuiltPort& port);

} // namespace podlift::harness
