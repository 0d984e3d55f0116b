#pragma once

#include "harness/tools/fuzz/fuzz.hpp"
#include "support/process.hpp"

namespace podlift::harness {

struct TextStyle {
    bool colour = false;
    Command bisect_command; // all but --case
    std::filesystem::path port_folder;
};

// The entry's own cases, and after a plus the further ones that returned.
std::string cases_text(const Tally& tally);

std::string remarks_on(const RoutineReport& routine, OracleKind oracle, const TextStyle& style);

// What needs saying about each routine, and then the table.
std::string fuzz_text(const FuzzReport& report, const TextStyle& style);

} // namespace podlift::harness
