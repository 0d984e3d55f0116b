#pragma once

#include <optional>
#include <vector>

#include "harness/tools/fuzz/fuzz.hpp"

namespace podlift::harness {

// All the cases of one routine against one build of the port: the entry's own, then those that a search adds to
// written inputs, then direct calls of a routine with `enter_at`. If it has recorded calls, those come first, then
// variations of them and what a search adds to them, and then the entry's own.
class Examination {
public:
    // What the routines of a run have in common.
    struct Setting {
        const Subject& subject;
        const FuzzOptions& options;
        const TestedPort& port;
        const BuiltPort& built;
        long turns = 1; // The time is shared among so many routines, one after another.
    };

    // A case, and where it starts.
    struct Found {
        const ListedRoutine& routine;
        Case start;
        bool is_further = false;
        const CaseOptions& source;
    };

    // `of_shards` is what the shards of this campaign have found, which then need not run again.
    Examination(const Setting& setting, const ListedRoutine& routine, const Tally* of_shards = nullptr);

    // The steps, in order. They throw Error.
    void run_own_cases();
    void run_further_cases();
    RoutineReport report() const;

    // Gives the verdict on the cases alone, which costs less than the report.
    RoutineReport judgement() const;
    bool is_recorded() const { return own_.source.recording != nullptr; }
    bool wants_further_cases() const;
    const Tally& tally() const { return tally_; }
    Found find_case(u64 index) const;

private:
    // Cases from one source. The report numbers them from `first_index` on.
    struct Stage {
        const ListedRoutine* routine = nullptr;
        CaseOptions source;
        u64 Tally::* returned = nullptr; // A further stage counts its cases here.
        bool needs_corpus = false;
        u64 count = 0;
        u64 first_index = 0;
    };

    bool is_interrupted() const;
    void plan_further_cases();
    void plan_after_recording();
    u64 count_of(const Stage& stage) const;
    Tally run(const Stage& stage, const std::function<bool()>& should_stop);
    bool was_only_slow(const Stage& stage, const Failure& failure);
    void add_remarks_on_cases(RoutineReport& report) const;

    const Setting& setting_;
    const ListedRoutine& listed_;
    const ListedRoutine& routine_; // It is the listed one, as its own cases run it.
    Stage own_;
    std::vector<Stage> further_;
    Tally tally_;
    const Tally* of_shards_;
    bool has_all_cases_ = false; // the tally is the shards'
    u64 patience_ = 1;
    bool has_ignored_count_ = false;
};

} // namespace podlift::harness
