#include "harness/tools/fuzz/html_report.hpp"

#include "harness/compare/trial.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/tools/fuzz/text_report.hpp"
#include "support/error.hpp"

namespace podlift::harness::html {
namespace {

// As they are after the call that differs.
std::vector<FramePair> capture_frames(const Subject& subject, const Routine& routine, const Mismatch& mismatch,
                                      OracleKind oracle) {
    std::vector<FramePair> frames = mismatch.failing ? frames_of(*mismatch.failing) : std::vector<FramePair>();
    if (frames.empty()) return frames;
    return in_worker([&] {
        const Environment environment = subject.environment_for(routine);
        Trial trial(environment, subject.program(), mismatch.port.library, oracle);
        bind_routine(trial.port, mismatch.port, routine);
        trial.run(*mismatch.failing, {routine.entry->budget, subject.popped_registers(routine)});
        for (FramePair& frame : frames) {
            frame.expected = read_frame(frame, trial.oracle.engine().memory());
            frame.actual = read_frame(frame, trial.port.memory());
        }
        return frames;
    });
}

void add_mismatch(Section& section, const Subject& subject, const Routine& routine, const RoutineReport& report,
                  OracleKind oracle) {
    const Mismatch& mismatch = *report.mismatch;
    const std::string name = mismatch.case_file.empty() ? fmt::format("Case {}", report.tally.failure->index)
                                                        : "The case " + mismatch.case_file.string();
    section.comparison = {name + " ends differently:", name_of(oracle), "port", report.tally.failure->differences,
                          mismatch.bisection};
    if (const auto& culprit = mismatch.bisection.culprit) {
        section.add_note(
            culprit->address,
            {mismatch.bisection.is_of_hand_port ? "produces the first wrong value" : "the first to differ", Tone::bad});
        if (Line* line = section.line_at(culprit->address)) line->tone = Tone::bad;
    }
    for (const Link& link : mismatch.bisection.chain)
        section.add_note(link.address, {fmt::format("behind the wrong value, in run {}", link.execution), Tone::faint});
    for (const Lookalike& each : mismatch.bisection.lookalikes)
        section.add_note(each.address, {"the original goes wrong alike if this " + each.what, Tone::bad});
    try {
        section.comparison->frames = capture_frames(subject, routine, mismatch, oracle);
        if (mismatch.shrinkage && !section.comparison->frames.empty())
            section.remarks.push_back({"The case was shrunk. The pictures show it as it was before.", Tone::faint});
    } catch (const Error& error) {
        section.remarks.push_back({fmt::format("The frames could not be drawn: {}", error.what()), Tone::doubtful});
    }
}

void add_remarks(Section& section, const RoutineReport& report) {
    const Tally& tally = report.tally;
    for (const std::string& reason : report.reasons) section.remarks.push_back({reason});
    for (const lifter::RoutineEntry* entry : report.hand_ports) section.remarks.push_back({hand_port_remark(*entry)});
    for (const std::string& warning : report.warnings)
        section.remarks.push_back({"Warning: " + warning, Tone::doubtful});
    for (const auto& [ending, count] : tally.endings) {
        const bool is_listed = report.is_listed(ending);
        const Text note{fmt::format("{} ended in {}{}", count, report.text_of(ending),
                                    is_listed ? "" : ", which is not listed and so no evidence"),
                        is_listed ? Tone::plain : Tone::doubtful};
        ending.address == 0 ? section.remarks.push_back(note) : section.add_note(ending.address, note);
    }
    if (tally.exhausted > 0) {
        section.remarks.push_back(
            {fmt::format("{} ran past the budget on the oracle, and are no evidence.", tally.exhausted),
             Tone::doubtful});
    }
    if (tally.overruled > 0)
        section.remarks.push_back(
            {fmt::format("The host CPU differed from corrected Unicorn in {} cases.", tally.overruled)});
    for (std::size_t i = 0; i < tally.corrections.counts.size(); ++i) {
        if (tally.corrections.counts[i] == 0) continue;
        section.remarks.push_back({fmt::format("Not checked by the oracle, in {} instructions run: {}.",
                                               tally.corrections.counts[i], deviations[i].what),
                                   Tone::faint});
    }
    if (report.findings && !report.entry->inputs) section.remarks.push_back({findings_text(*report.findings)});
    add_assumptions(section, report.assumes);
    if (tally.cases > 0) return;
    for (const std::string& guess : report.entry->guesses)
        section.remarks.push_back({"The entry guesses: " + guess, Tone::faint});
}

std::string coverage_text(const Coverage& coverage) {
    if (coverage.instructions == 0) return "";
    return fmt::format("{}/{} ({}%)", coverage.covered, coverage.instructions, static_cast<int>(coverage.percent()));
}

} // namespace

Page fuzz_page(const Subject& subject, const FuzzReport& report, const std::string& command) {
    Page page = page_for(subject, command);
    page.facts.push_back(fmt::format("Compared against {}", name_of(report.oracle)));
    page.columns = {{"cases", true}, {"returned", true}, {"coverage", true}, {"callees", true}};
    for (std::size_t i = 0; i < report.routines.size(); ++i) {
        const Routine& routine = subject.routines().at(i);
        const RoutineReport& found = report.routines[i];
        Section& section = page.sections.emplace_back(section_for(subject, routine));
        section.verdict = verdict_of(found.verdict);
        if (found.tally.cases > 0) {
            section.cells = {cases_text(found.tally), std::to_string(found.tally.returned), coverage_text(found.own),
                             coverage_text(found.callees)};
            mark_coverage(section, found.tally.reached);
        }
        add_remarks(section, found);
        if (!found.mismatch) continue;
        const bool is_direct = found.mismatch->failing && found.mismatch->failing->is_direct && !routine.is_direct;
        add_mismatch(section, subject, is_direct ? *subject.direct_call_of(routine) : routine, found, report.oracle);
    }
    return page;
}

} // namespace podlift::harness::html
