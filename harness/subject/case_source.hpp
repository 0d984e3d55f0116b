#pragma once

#include <memory>

#include "harness/cases/generator.hpp"
#include "harness/engine/engine.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

struct CaseOptions {
    GeneratorOptions generator;
    std::optional<Case> saved;          // it stands for every case
    Observer* setup_observer = nullptr; // it follows the routines that Lua's `call` runs
};

// A routine's cases. Set-up calls run guest code on Unicorn.
class CaseSource {
public:
    // Throws Error if the set-up fails.
    CaseSource(const Subject& subject, const Routine& routine, const CaseOptions& options);

    Case make(u64 index);

private:
    CallEffect call(const Case& start, const lifter::RoutineEntry& callee);

    Environment environment_;
    std::unique_ptr<Engine> unicorn_;
    std::optional<Case> saved_;
    Observer* setup_observer_;
    std::optional<Generator> generator_;
};

} // namespace podlift::harness
