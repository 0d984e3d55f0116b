#pragma once

#include "lifter/match/build.hpp"

namespace podlift::lifter::match {

// One row of two routines side by side. Either instruction may be missing.
struct Row {
    enum class Fit {
        differs,
        alike,    // equal but for addresses, though another alignment would be as good
        certain,  // every best alignment has this row
        anchored, // and the rows round it are alike too, so its operands can be believed
    };
    const Op* before = nullptr;
    const Op* after = nullptr;
    Fit fit = Fit::differs;
};

// Lines up two lists of instructions, each ascending, so that as many as possible are alike.
std::vector<Row> align(const Ops& before, const Ops& after);

// Routines of one shape correspond row by row; others are aligned.
std::vector<Row> rows_of(const SurveyedRoutine& before, const SurveyedRoutine& after);

// The addresses that two alike instructions hold, pair by pair. Branches within a routine are included.
void for_each_reference(const Row& row, const std::function<void(const Reference&, const Reference&)>& visit);

} // namespace podlift::lifter::match
