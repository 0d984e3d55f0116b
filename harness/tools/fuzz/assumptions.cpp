#include "harness/tools/fuzz/judgement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "harness/inputs/automatic/callbacks.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/subject/assumptions.hpp"
#include "support/plural.hpp"

namespace podlift::harness {
namespace {

using lifter::Assumption;

void add_never_run(const Subject& subject, const ListedRoutine& routine, RoutineReport& report) {
    const lifter::Program& program = subject.program();
    const std::set<Address> functions = subject.functions_run_by(routine);
    std::set<Address> missed(report.missed.begin(), report.missed.end());
    for (const Address entry : program.call_tree(*routine.address)) {
        if (!functions.contains(entry)) continue;
        for (const Address address : program.functions.at(entry).body) {
            const bool is_code = address < lifter::import_area && program.sites.at(address).instruction;
            if (is_code && !report.tally.reached.contains(address)) missed.insert(address);
        }
    }
    if (missed.empty()) return;
    const Address first = report.missed.empty() ? *missed.begin() : report.missed.front();
    report.assumes.push_back({"not_run",
                              missed.size() == 1
                                  ? fmt::format("1 instruction that never ran, at {:#x}", first)
                                  : fmt::format("{} instructions that never ran, such as {:#x}", missed.size(), first),
                              first});
}

void add_unchecked_cases(RoutineReport& report) {
    const Tally& tally = report.tally;
    u64 without_evidence = tally.exhausted + tally.astray + tally.unjudged;
    for (const auto& [ending, count] : tally.endings) without_evidence += report.is_listed(ending) ? 0 : count;
    if (without_evidence > 0 && without_evidence < tally.cases) {
        report.assumes.push_back({"no_evidence", fmt::format("{} of the {} cases, since the others gave no evidence",
                                                             tally.cases - without_evidence, tally.cases)});
    }
    Corrections corrections = tally.corrections;
    if (corrections[Deviation::transcendental] + corrections[Deviation::native_transcendental] > 0) {
        report.assumes.push_back(
            {"transcendental",
             "podlift's own sines, logarithms and their kin, which may differ from a processor's in "
             "the last place"});
    }
}

void add_made_up_things(RoutineReport& report) {
    if (std::ranges::any_of(report.tally.reached, automatic::is_callback))
        report.assumes.push_back({"callback", "made-up callbacks, which only pop their arguments and return a value"});
    if (!report.findings) return;
    for (const Address area : report.findings->areas) {
        report.assumes.push_back(
            {"made_up_memory",
             fmt::format("memory that was made up round {:#x}; a shipped port has none there, and faults", area),
             area});
    }
    if (report.entry->inputs) return;
    std::vector<std::string> globals;
    for (const InputFindings::Note& note : report.findings->inputs) {
        if (note.place.starts_with('[')) globals.push_back(note.place);
    }
    if (globals.empty()) return;
    constexpr std::size_t shown = 4;
    const std::size_t count = globals.size();
    globals.resize(std::min(count, shown));
    report.assumes.push_back(
        {"made_up_memory", fmt::format("made-up values of the globals {}{}", fmt::join(globals, ", "),
                                       count > shown ? fmt::format(" and {} more", count - shown) : "")});
}

} // namespace

void add_assumptions(const Subject& subject, const ListedRoutine& routine, RoutineReport& report) {
    const Tally& tally = report.tally;
    std::vector<Assumption>& assumes = report.assumes;
    add_control_words(subject, routine, tally.control_words, assumes);
    std::ranges::copy(assumptions_of(subject, routine, tally.reached), std::back_inserter(assumes));
    for (const Address address : tally.undefined_causes) {
        if (!subject.manifest().accepted_undefined.contains(address)) continue;
        assumes.push_back({"undefined",
                           fmt::format("the accepted place {}: what depends on it differs between processors, and was "
                                       "not compared",
                                       instruction_text(subject, address)),
                           address});
    }
    for (const auto& [ending, count] : tally.endings) {
        if (!report.is_listed(ending)) continue;
        assumes.push_back(
            {"fault", fmt::format("the listed {} ending the call", report.text_of(ending)), ending.address});
    }
    for (const lifter::RoutineEntry* entry : report.hand_ports) assumes.push_back(scratch_of(*entry));
    if (subject.snapshot() != nullptr && !report.is_recorded)
        assumes.push_back({"snapshot", "the memory of " + subject.snapshot()->path().string()});
    add_made_up_things(report);
    for (const std::string& guess : report.entry->guesses) assumes.push_back({"guess", "the entry's guess: " + guess});
    add_unchecked_cases(report);
    add_never_run(subject, routine, report);
    if (tally.is_cut_short)
        assumes.push_back(
            {"cut_short", fmt::format("a run that was cut short after {}", counted(tally.cases, "case"))});
    report.common_assumes = assumes.size();
}

} // namespace podlift::harness
