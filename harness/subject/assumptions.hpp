#pragma once

#include <vector>

#include "harness/subject/subject.hpp"
#include "lifter/flow/assumption.hpp"

namespace podlift::harness {

// What any verdict on the routine rests on: stubs, open pointers, cpuid and rdtsc.
// `reached` adds the imports that were called through a pointer.
std::vector<lifter::Assumption> assumptions_of(const Subject& subject, const ListedRoutine& routine,
                                               const std::set<Address>& reached = {});

// The control words that matter: none unless the routine can come to an x87 instruction.
void add_control_words(const Subject& subject, const ListedRoutine& routine, const std::set<u16>& words,
                       std::vector<lifter::Assumption>& assumes);

// That a hand port of this entry ran, and what was not compared.
lifter::Assumption scratch_of(const lifter::RoutineEntry& entry);

} // namespace podlift::harness
