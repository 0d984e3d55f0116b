#pragma once

#include <functional>
#include <set>

#include "lifter/match/survey.hpp"

namespace podlift::lifter::match {

using Ops = std::vector<const Op*>;

struct SurveyedRoutine {
    Address entry = 0;
    Ops ops;                      // without padding, in an order that depends on control flow alone
    std::vector<Reference> links; // all that it names outside itself; routines with one `shape` have them in one order
    u64 shape = 0;                // a hash of its masked instructions and its control flow
    u64 labels = 0;               // a hash of the labels of its links; 0 if they have none
    u32 number = 0;               // in Build::routines
    bool is_inner = false;        // the survey took it for a part of another routine
};

// One of the two binaries, cut into routines.
class Build {
public:
    Build(const Image& image, const Image& other);

    Code code;
    Survey layout;
    std::deque<SurveyedRoutine> routines; // by address, and then the inner ones

    const SurveyedRoutine* find(Address entry) const;

    // The routine that begins here, and ends wherever `is_boundary` says that another begins.
    SurveyedRoutine trace(Address entry, const std::function<bool(Address)>& is_boundary);
    // Where control can go from an instruction, other than into a callee.
    void successors(const Op& op, std::vector<Address>& found) const;

    // Makes sure that a routine begins here.
    const SurveyedRoutine& add(Address entry);
    // Adds every place, wherever it lies, whose code has the shape of one of these routines of `source`.
    void add_lookalikes(const std::vector<const SurveyedRoutine*>& wanted, const Build& source);

private:
    struct Visit {
        u32 trace = 0, position = 0;
    };

    SurveyedRoutine trace_to_entries(Address entry);
    const SurveyedRoutine& keep(SurveyedRoutine routine);

    std::unordered_map<Address, const SurveyedRoutine*> by_entry_;
    PerCodeByte<Visit> visits_;
    u32 traces_ = 0;
};

Ops by_address(Ops ops);

} // namespace podlift::lifter::match
