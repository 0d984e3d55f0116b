#include "harness/tools/mutate/mutate.hpp"

#include <algorithm>

#include "harness/engines/native/native_engine.hpp"
#include "harness/process/tasks.hpp"
#include "harness/tools/mutate/hunt.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

std::vector<Fault> plantable_faults(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                                    const FuzzOptions& options) {
    const auto chosen_word = options.source.generator.control_word;
    std::vector<Fault> faults =
        faults_of(subject, routine, chosen_word ? std::vector<u16>{*chosen_word} : routine.entry->control_words);
    // A stretch that was rewritten without its marks cannot be tampered with.
    for (Fault& fault : faults) {
        std::erase_if(fault.tampers, [&](const Tamper& tamper) {
            return !port.index().marks(tamper.address) || (tamper.alter && !port.index().marks(tamper.next));
        });
    }
    std::erase_if(faults, [](const Fault& fault) { return fault.tampers.empty(); });
    return faults;
}

void mark_equivalents(RoutineMutants& report) {
    for (const lifter::EquivalentFault& mark : report.entry->equivalent) {
        const auto mutant = std::ranges::find_if(report.mutants, [&](const Mutant& each) {
            return each.address == mark.address && each.fault == mark.fault;
        });
        const std::string claim =
            fmt::format("line {} calls the fault '{}' at {:#x} equivalent", mark.line, mark.fault, mark.address);
        if (mutant == report.mutants.end()) {
            report.warnings.push_back(claim + ", but no such fault is planted");
        } else if (mutant->killed_by) {
            report.warnings.push_back(fmt::format("{}, but case {} notices it", claim, *mutant->killed_by));
        } else {
            mutant->equivalent = mark.reason;
        }
    }
}

RoutineMutants mutate_routine(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                              const BuiltPort& traced, const FuzzOptions& options) {
    const std::vector<Fault> faults = plantable_faults(subject, routine, port, options);
    Hunt found = hunt(subject, routine, traced, faults, options);
    if (options.is_interrupted && options.is_interrupted()) return {routine.entry, Verdict::skipped, "interrupted"};
    if (found.port_differs) return {routine.entry, Verdict::mismatch, "the port differs without any planted fault"};

    RoutineMutants report{routine.entry, Verdict::match, "", {}, found.cases, std::move(found.mutants)};
    for (std::size_t i = 0; i < faults.size(); ++i) {
        Mutant& mutant = report.mutants[i];
        mutant.address = faults[i].address();
        mutant.disassembly = subject.program().sites.at(mutant.address).instruction->text();
        mutant.fault = faults[i].kind;
        mutant.what = faults[i].what;
    }
    mark_equivalents(report);
    return report;
}

std::vector<RoutineMutants> mutate_all(const Subject& subject, const FuzzOptions& options, const OnMutants& on_result) {
    const TestedPort port(subject, options.port);
    BuiltPort traced;
    std::optional<std::string> problem;
    try {
        if (options.oracle == OracleKind::native && native_engine_obstacle())
            throw Error("{}; --oracle unicorn still works", *native_engine_obstacle());
        if (std::ranges::any_of(subject.routines(), [](const ListedRoutine& routine) { return !routine.obstacle; }))
            traced = port.build(PortBuild::traced);
    } catch (const Error& error) {
        problem = error.what();
    }
    std::vector<RoutineMutants> reports(subject.routines().size());
    run_tasks(reports.size(), options.port.jobs, [&](std::size_t position) {
        const ListedRoutine& routine = subject.routines()[position];
        RoutineMutants& report = reports[position];
        if (routine.obstacle && routine.obstacle->kind == Obstacle::Kind::skipped) {
            report = {routine.entry, Verdict::skipped, routine.obstacle->reason};
            return;
        }
        try {
            if (routine.obstacle || problem) throw Error("{}", routine.obstacle ? routine.obstacle->reason : *problem);
            report = mutate_routine(subject, routine, port, traced, options);
        } catch (const Error& error) {
            report = {routine.entry, Verdict::error, error.what()};
        }
        if (on_result && report.verdict != Verdict::skipped) on_result(report);
    });
    return reports;
}

} // namespace

MutationReport mutate(Subject& subject, const FuzzOptions& options, const OnMutants& on_result) {
    MutationReport report{mutate_all(subject, options, on_result)};
    if (std::ranges::count(report.routines, Verdict::mismatch, &RoutineMutants::verdict) == 0) return report;

    // The port may only lack what fuzzing learns.
    const FuzzReport fuzzed = fuzz(subject, options);
    if (!fuzzed.lessons.empty()) report = {mutate_all(subject, options, on_result), fuzzed.lessons};
    for (std::size_t i = 0; i < report.routines.size(); ++i) {
        RoutineMutants& routine = report.routines[i];
        const RoutineReport& known = fuzzed.routines[i];
        if (routine.verdict != Verdict::mismatch) continue;
        if (known.verdict == Verdict::error) routine = {routine.entry, Verdict::error, known.reasons.at(0)};
        if (known.mismatch && known.mismatch->bisection.culprit)
            routine.reason += fmt::format(", first at {:#x}", known.mismatch->bisection.culprit->address);
        if (known.mismatch) routine.reason += "; `podlift fuzz` shows how";
    }
    return report;
}

} // namespace podlift::harness
