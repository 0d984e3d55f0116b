#pragma once

#include <memory>

#include "harness/cases/generator.hpp"
#include "harness/engine/engine.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

// A routine's cases. Set-up calls run guest code on Unicorn, so make it inside a worker.
class CaseSource {
public:
    // Throws Error if the set-up fails.
    CaseSource(const Subject& subject, const Routine& routine, const GeneratorOptions& options);

    Case make(u64 index);

private:
    CallEffect call(const Case& start, const lifter::RoutineEntry& callee);

    Environment environment_;
    std::unique_ptr<Engine> unicorn_;
    Generator generator_;
};

// Reads a saved case, and points it at the routine's entry in this binary.
Case read_case_for(const std::filesystem::path& path, const Routine& routine);

} // namespace podlift::harness
