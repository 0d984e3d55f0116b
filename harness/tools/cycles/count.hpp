#pragma once

#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/cycles/processor.hpp"
#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

struct CountOptions {
    Processor processor = Processor::p54c;
    CaseOptions source;
    u64 cases = 1;
    const BuiltPort* traced = nullptr; // without it the trace comes from Unicorn
};

struct Count {
    Profile profile;
    u64 unfinished = 0; // cases that did not return, and were counted as far as they went
};

// Runs the routine's first cases in a worker. Throws Error if they cannot be made.
Count count(const Subject& subject, const ListedRoutine& routine, const CountOptions& options);

} // namespace podlift::harness::cycles
