#pragma once

#include "harness/tools/skeleton/scratch.hpp"
#include "lifter/emit/hand_ports.hpp"

namespace podlift::harness {

// The lines for the routine's entry. `file` is the hand port's path from the manifest.
std::string manifest_lines(const HandPortOutline& outline, const std::string& file);

// A hand port that takes the routine's arguments and gives its results, with the work left to the user.
std::string skeleton_text(const ListedRoutine& routine, const HandPortOutline& outline, lifter::HandLanguage language,
                          const std::string& manifest_lines);

} // namespace podlift::harness
