#pragma once

#include "harness/report/json.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// One case's result on one engine.
struct RunReport {
    Outcome outcome;
    Cpu cpu;
    std::vector<std::string> stub_calls;
    std::vector<Patch> changes;
};

// `port` is needed for the lifted engine only. Throws Error if the case cannot be made or the engine not started.
RunReport run_case(const Subject& subject, const ListedRoutine& routine, const CaseOptions& source, u64 index,
                   EngineKind kind, const BuiltPort& port);

std::string run_text(const lifter::Image& image, const std::string& name, const RunReport& run);
Json json_of(const lifter::Image& image, const std::string& name, const RunReport& run);

} // namespace podlift::harness
