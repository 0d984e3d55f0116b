#pragma once

#include "harness/report/json.hpp"
#include "harness/report/report.hpp"
#include "harness/tools/fuzz/fuzz.hpp"

namespace podlift::harness {

// One planted fault, and what became of it.
struct Mutant {
    Address address = 0;
    std::string disassembly;
    std::string fault;                     // its kind, such as "carry"
    std::string what;                      // the same in words
    std::optional<u64> killed_by;          // the first case that noticed it
    std::optional<std::string> equivalent; // the manifest's reason why none can

    // For a survivor, these count the cases that ran its instruction, and those in which it changed what that did.
    u64 reached = 0;
    u64 took_effect = 0;
};

struct RoutineMutants {
    const lifter::RoutineEntry* entry = nullptr;
    Verdict verdict = Verdict::skipped; // of the port without faults; there are mutants only for `match`
    std::string reason;                 // for any other verdict
    std::vector<std::string> warnings;
    u64 cases = 0;               // those that were needed
    std::vector<Mutant> mutants; // by address
};

struct MutationReport {
    std::vector<RoutineMutants> routines;
    lifter::CodeHints lessons; // those that this run has saved
};

// It is told of each routine as soon as that is done.
using OnMutants = std::function<void(const RoutineMutants&)>;

// Plants one fault at a time in the traced port, and runs each routine's cases until one notices it.
MutationReport mutate(Subject& subject, const FuzzOptions& options, const OnMutants& on_result = {});

// The text has each routine's survivors, and then the totals by kind of fault and by routine.
Report report_of(const Subject& subject, const MutationReport& found);

Json json_of(const RoutineMutants& routine);

} // namespace podlift::harness
