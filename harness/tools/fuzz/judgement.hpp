#pragma once

#include <filesystem>

#include "harness/compare/verdict.hpp"
#include "harness/inputs/automatic/findings.hpp"
#include "harness/report/html_pictures.hpp"
#include "harness/subject/port/build.hpp"
#include "harness/subject/subject.hpp"
#include "harness/tools/bisect/bisect.hpp"
#include "harness/tools/fuzz/tally.hpp"
#include "harness/tools/shrink/shrink.hpp"
#include "lifter/flow/assumption.hpp"

namespace podlift::harness {

struct Coverage {
    std::size_t instructions = 0;
    std::size_t covered = 0;

    double percent() const {
        return instructions == 0 ? 0 : 100.0 * static_cast<double>(covered) / static_cast<double>(instructions);
    }
};

struct Mismatch {
    std::filesystem::path case_file;
    Bisection bisection;
    std::vector<html::FramePair> frames; // They are as the call that differs left them, before any shrinking.
    std::string why_no_frames;
    std::optional<Shrinkage> shrinkage;
    bool is_of_further_case = false;
};

// What the cases of an inconclusive routine lack, from the least to the most.
enum class Shortfall {
    none,
    share,    // An expectation holds, but in another share of the cases than the entry says.
    evidence, // Too few return, they reach too little, or an expectation never holds.
};

// What ran in the place of an entry's own inputs.
struct Fallback {
    enum class Kind { amended, automatic, automatic_without_setup };

    Kind kind = Kind::amended;
    std::string why;                  // It says how the entry's own failed.
    std::vector<std::string> changes; // They are those of an amendment.
    std::string lines;                // With these in the manifest, a run does the same.

    std::string text() const;
};

struct RoutineReport {
    const lifter::RoutineEntry* entry = nullptr;
    Verdict verdict = Verdict::skipped;
    std::vector<std::string> reasons; // for any verdict but match and mismatch
    std::vector<std::string> warnings;
    std::vector<lifter::Assumption> assumes;
    std::size_t common_assumes = 0; // So many of those are from add_assumptions.
    Tally tally;
    Coverage own, callees;
    std::vector<Address> missed;           // of its own instructions
    std::map<Ending, std::string> imports; // the names of those in which cases ended
    std::optional<Mismatch> mismatch;
    std::vector<const lifter::RoutineEntry*> hand_ports; // those that its cases ran
    Shortfall shortfall = Shortfall::none;
    std::optional<Fallback> fallback;
    bool is_recorded = false;              // its own cases were recorded calls
    std::optional<InputFindings> findings; // of a search

    bool is_listed(const Ending& ending) const;
    std::string text_of(const Ending& ending) const;
};

// Such as "`pushfd` at 0x401003".
std::string instruction_text(const Subject& subject, Address address);

// One saved case can show agreement, but neither coverage nor the entry's expectations.
enum class Evidence { campaign, one_case };

RoutineReport judge(const Subject& subject, const ListedRoutine& routine, Tally tally, Evidence evidence);

// Takes what a report says of its callees anew, after a lesson has added to code that none of its cases ran.
void update_after_lesson(const Subject& subject, const ListedRoutine& routine, RoutineReport& report);

// For a routine that was not run.
RoutineReport report_obstacle(const Subject& subject, const ListedRoutine& routine, const Obstacle& obstacle);

// Adds what any verdict on the routine rests on, and what the report's own cases leave open.
void add_assumptions(const Subject& subject, const ListedRoutine& routine, RoutineReport& report);

} // namespace podlift::harness
