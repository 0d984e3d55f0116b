#pragma once

#include "harness/subject/subject.hpp"

namespace podlift::harness {

// The call that a recording starts with. Its case lies on the snapshot.
struct FirstCall {
    const ListedRoutine* routine = nullptr;
    Case start;
    std::string origin; // It says where the registers come from, such as "where thread 312 is stopped".
};

// Takes the thread that is stopped at a listed routine, or at the wanted one. Failing that, it calls the wanted one.
// Throws Error, with where the threads are, if there is neither.
FirstCall first_call_of(const Subject& subject, const ListedRoutine* wanted);

} // namespace podlift::harness
