#pragma once

#include <vector>

#include "harness/tools/fuzz/judgement.hpp"

namespace podlift::harness {

// What any verdict on the routine rests on, whichever cases were run: stubs, open pointers, cpuid and rdtsc.
std::vector<lifter::Assumption> assumptions_of(const Subject& subject, const Routine& routine);

// Adds those, and what the report's own cases leave open.
void add_assumptions(const Subject& subject, const Routine& routine, RoutineReport& report);

// The control words that matter: none unless the routine can come to an x87 instruction.
void add_control_words(const Subject& subject, const Routine& routine, const std::set<u16>& words,
                       std::vector<lifter::Assumption>& assumes);

// That a hand port of this entry ran, and what was not compared.
lifter::Assumption scratch_of(const lifter::RoutineEntry& entry);

} // namespace podlift::harness
