#include "harness/tools/record/record.hpp"

#include <algorithm>

#include "harness/process/pool.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/tools/record/calls.hpp"
#include "lifter/flow/patches.hpp"

namespace podlift::harness {
namespace {

// The others are spread over the whole run, since a frame draws one kind of thing after another.
std::set<u64> choose(const CallsOfRoutine& calls, u64 most) {
    std::set<u64> chosen = calls.novel;
    const u64 others = std::min(calls.count, most);
    for (u64 i = 0; i < others && chosen.size() < most; ++i) chosen.insert(i * calls.count / others);
    return chosen;
}

// A case has a patch for each byte of code that differs from the file's, or that it overwrites.
void add_patched_operands(const lifter::Program& program, const Case& start, lifter::CodeHints& lessons) {
    for (const Patch& patch : start.memory.patches) {
        const ByteRange range = ByteRange::at(patch.address, patch.bytes.size());
        constexpr u32 longest_instruction = 15;
        for (auto each = program.sites.lower_bound(range.begin - longest_instruction);
             each != program.sites.end() && each->first < range.end; ++each) {
            const lifter::Site& site = each->second;
            if (!site.instruction) continue;
            const auto learn = [&](ByteRange operand, bool is_known) {
                if (!is_known && operand.size() != 0 && operand.overlaps(range)) lessons.patched.insert(operand.begin);
            };
            learn(immediate_bytes(*site.instruction), site.patched_immediate);
            learn(displacement_bytes(*site.instruction), site.patched_displacement);
        }
    }
}

RecordedRoutine fixture_of(const Subject& subject, const ListedRoutine& listed, const std::vector<Case>& cases) {
    RecordedRoutine recorded{&listed};
    if (cases.empty()) {
        recorded.problem = "none of its calls returns when it runs by itself";
        return recorded;
    }
    lifter::RoutineEntry entry = *listed.entry;
    entry.enter_at.reset();
    entry.budget = budget_of_a_recording;
    const ListedRoutine& routine = subject.variant_of(listed, std::move(entry));
    try {
        const CasesToExport all{cases.size(), [&](u64 index) { return cases[index]; }, true,
                                subject.snapshot()->fingerprint()};
        recorded.fixture = in_worker([&] { return export_cases(subject, routine, OracleKind::unicorn, all); });
        if (recorded.fixture.cases == 0)
            recorded.problem = "the results of its calls depend on an undefined flag or value";
    } catch (const Error& error) {
        recorded.problem = error.what();
    }
    return recorded;
}

} // namespace

Recording record_calls(Subject& subject, const ListedRoutine* wanted, u64 most_calls) {
    const FirstCall first = first_call_of(subject, wanted);
    const CallSurvey survey = survey_calls(subject, first);
    Recording recording{first.routine->name(), first.origin, survey.bad_end, survey.lessons};
    // The operands of code that only a lesson leads to can be patched too.
    if (!recording.lessons.empty()) subject.learn(recording.lessons);

    std::map<Address, std::set<u64>> chosen;
    for (const auto& [entry, calls] : survey.calls) chosen[entry] = choose(calls, most_calls);
    std::map<Address, std::vector<Case>> cases = cut_out_calls(subject, first, chosen);
    for (const auto& [entry, calls] : cases) {
        for (const Case& each : calls) add_patched_operands(subject.program(), each, recording.lessons);
    }
    if (!recording.lessons.empty()) {
        subject.learn(recording.lessons);
        save_learned(subject.manifest(), subject.image(), recording.lessons);
    }

    for (const ListedRoutine& routine : subject.routines()) {
        if (routine.obstacle || !survey.calls.contains(*routine.address)) continue;
        recording.routines.push_back(fixture_of(subject, routine, cases[*routine.address]));
        recording.routines.back().calls = survey.calls.at(*routine.address).count;
    }
    return recording;
}

Document document_of(const Subject& subject, const Recording& recording) {
    Document text;
    text.say("{} was called {}.", recording.first_routine, recording.origin);
    if (recording.bad_end) {
        text.add_line("warning: it did not return: " + *recording.bad_end, Tone::doubtful);
        text.say("The calls that had ended by then are recorded.");
    }
    if (!recording.lessons.empty()) {
        text.say("It showed jumps or patches that the code does not. They are now in {}:",
                 learned_path(subject.manifest()).string());
        text.add(Code{{to_manifest_text(recording.lessons)}});
    }
    text.add(Gap{});
    Table table{"lrrl", {"routine", "calls", "kept", "fixture"}};
    for (const RecordedRoutine& each : recording.routines) {
        table.rows.push_back({each.routine->name(), each.calls, each.fixture.cases,
                              each.file.empty() ? "none; " + each.problem : each.file.string()});
    }
    text.add(table);
    return text;
}

Json json_of(const RecordedRoutine& recorded) {
    Json json{{"name", recorded.routine->name()},
              {"calls", recorded.calls},
              {"cases", recorded.fixture.cases},
              {"fixture", recorded.file.empty() ? Json() : Json(recorded.file.string())}};
    if (!recorded.problem.empty()) json["reason"] = recorded.problem;
    return json;
}

} // namespace podlift::harness
