#include "harness/tools/explain/explain.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <sstream>

#include "harness/engines/state_text.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/explain/dataflow.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

using StepNumber = Dataflow::StepNumber;

// Finds the wrong value that the original produced first, and follows it back. The runner has just run the sample.
void follow_back(SampleRunner& runner, const Sample& sample, Bisection& found) {
    const Side expected{runner.expected, runner.oracle.engine().memory()}, actual{runner.actual, runner.port.memory()};
    const std::vector<Place> wrong = runner.differences_from(expected, sample.undefined);
    const Dataflow flow(runner.environment, runner.oracle, sample.start, sample.last_call(), sample.budget);

    std::vector<Place> first_wrong{wrong[0]};
    StepNumber first = wrong[0].kind == Place::Kind::outcome ? flow.last_step() : 0;
    for (const Place place : wrong) {
        const StepNumber writer = flow.writer_of(place, runner.expected.cpu, runner.actual.cpu);
        if (wrong[0].kind == Place::Kind::outcome || writer == 0 || (first != 0 && writer > first)) continue;
        if (std::exchange(first, writer) != writer) first_wrong.clear();
        first_wrong.push_back(place);
    }
    const std::vector<Difference> values = describe(first_wrong, expected, actual);
    if (first == 0) {
        found.reason = fmt::format("the port changes {}, which the original leaves alone", values.at(0).what);
        return;
    }
    found.hand_port->chain =
        Dataflow(runner.environment, runner.oracle, sample.start, sample.last_call(), sample.budget, flow.behind(first))
            .links();
    const Link& link = found.hand_port->chain.at(0);
    found.culprit = {link.address, link.disassembly, link.execution, link.step, link.inputs, values};
}

std::set<Address> replaced_instructions(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built) {
    std::set<Address> replaced;
    for (const HandPort* port : hand_ports_of(built, routine)) {
        replaced.merge(subject.program().own_instructions(port->address));
        replaced.merge(subject.program().callee_instructions(port->address));
    }
    return replaced;
}

// A saved case can be explained even if the entry's Lua fails.
std::optional<CaseSource> source_of(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases) {
    try {
        return std::optional<CaseSource>(std::in_place, subject, routine, cases);
    } catch (const Error&) {
        return std::nullopt;
    }
}

Bisection explain_here(const Subject& subject, const ListedRoutine& routine, const HandPortBuilds& builds,
                       const Case& failing, const CaseOptions& cases, OracleKind oracle) {
    // The host CPU confines the worker when it first runs, so all libraries are loaded before that.
    std::optional<CaseSource> source = source_of(subject, routine, cases);
    SampleRunner runner(subject, routine, builds.shipped, oracle);
    LiftedEngine checking(runner.environment, builds.with_checkpoints.library),
        traced(runner.environment, builds.traced.library);
    bind_routine(checking, builds.with_checkpoints, routine);
    BuiltPort lifted = builds.traced;
    lifted.hand_ports = nullptr;
    bind_routine(traced, lifted, routine);

    Bisection found{.hand_port = HandPortEvidence()};
    const std::optional<Sample> sample = runner.run(failing);
    if (!sample || !sample->fails) {
        found.reason =
            "the case does not differ again: the hand port may keep state, or read memory that it has not set";
        return found;
    }
    HandPortEvidence& evidence = *found.hand_port;
    const Outcome& outcome = runner.actual.outcome;
    if (!outcome.returned() && outcome.reason != runner.expected.outcome.reason) {
        found.reason = fmt::format("no instruction of the original is to blame: the port's outcome is \"{}\"",
                                   outcome_text(outcome, runner.actual.cpu.eip));
        check_checkpoints(checking, runner, {*sample}, evidence);
        return found;
    }
    follow_back(runner, *sample, found);

    const std::vector<Sample> samples = gather_samples(runner, *sample, source ? &*source : nullptr);
    evidence.failing_cases = std::ranges::count_if(samples, &Sample::fails);
    evidence.passing_cases = samples.size() - evidence.failing_cases;
    check_checkpoints(checking, runner, samples, evidence);
    const Contrast told = contrast(samples, subject.program());
    evidence.clues = told.clues;
    evidence.lookalikes = find_lookalikes(subject, replaced_instructions(subject, routine, builds.shipped), runner,
                                          traced, samples, told.suspects);
    return found;
}

void add_text(SourceLine& line) {
    std::istringstream lines(std::filesystem::is_regular_file(line.file) ? read_file(line.file) : "");
    for (int number = 0; number < line.number; ++number) std::getline(lines, line.text);
    boost::trim(line.text);
    line.file = std::filesystem::proximate(line.file);
}

} // namespace

Bisection explain_hand_port(const Subject& subject, const ListedRoutine& routine, const HandPortBuilds& builds,
                            const Case& failing, const CaseOptions& cases, OracleKind oracle) {
    Bisection found = in_worker([&] { return explain_here(subject, routine, builds, failing, cases, oracle); });
    if (auto& checkpoint = found.hand_port->checkpoint) {
        add_text(checkpoint->line);
        if (checkpoint->last_sound) add_text(*checkpoint->last_sound);
    }
    return found;
}

} // namespace podlift::harness
