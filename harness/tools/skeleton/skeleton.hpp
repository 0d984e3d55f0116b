#pragma once

#include "harness/subject/case_source.hpp"
#include "lifter/emit/hand_ports.hpp"
#include "lifter/manifest/signature.hpp"

namespace podlift::harness {

// What a hand port of a routine has to do, as far as podlift can tell.
struct HandPortOutline {
    lifter::Signature signature; // with the registers that known callers read among its results
    u32 pops = 0;
    std::vector<std::string> scratch; // Each is an item of the manifest's list, as TOML.
    std::vector<std::string> warnings;
};

// Scratch memory is what some cases write at a fixed address and then read, and never read first. Throws Error.
HandPortOutline outline_hand_port(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases);

// The lines for the routine's entry. `file` is the hand port's path from the manifest.
std::string manifest_lines(const HandPortOutline& outline, const std::string& file);

// A hand port that takes the routine's arguments and gives its results, with the work left to the user.
std::string skeleton_text(const ListedRoutine& routine, const HandPortOutline& outline, lifter::HandLanguage language,
                          const std::string& manifest_lines);

} // namespace podlift::harness
