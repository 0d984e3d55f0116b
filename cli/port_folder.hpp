#pragma once

#include <filesystem>

#include "cli/common.hpp"
#include "lifter/emit/project.hpp"

// What `lift` and `upgrade` share: the way from a subject to a port's folder, and what they say of it.
namespace podlift::cli {

inline constexpr Option cycles_option{"cycles", nullptr,
                                      "add each instruction's Pentium pipe and mean cycles to its comment"};
inline constexpr Option cycles_cpu_option{"cpu", "NAME", "for --cycles: p54c (default) or p55c"};

struct PortChoices {
    std::filesystem::path folder;
    lifter::PortOptions code;
    lifter::ImageOptions image;
};

// Null without --cycles.
lifter::Annotator annotator_of(const Arguments& arguments, const harness::Subject& subject);

// The first of the first routine that the binary has.
u16 first_control_word(const harness::Subject& subject);

// All the files of the port of the selected routines.
lifter::Port lift_port(const harness::Subject& subject, const PortChoices& choices);

void write_port(const Arguments& arguments, const PortChoices& choices, const lifter::Sources& sources,
                lifter::EditedFiles edited, const std::set<std::string>& kept = {});

// Prints the port's traps, what it rests on and its size, and writes --json. `port` is null if nothing was lifted.
Status report_port(const Arguments& arguments, const harness::Subject& subject, const PortChoices& choices,
                   const lifter::Port* port);

} // namespace podlift::cli
