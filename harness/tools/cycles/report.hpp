#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "harness/report/report.hpp"
#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

// Gives the total, the loops, the untimed instructions, and a line for each instruction that ran.
std::string listing(const Profile& profile);

// Gives what `listing` does, as an object. `cycles` is the count of one run: the median, if there were several.
nlohmann::json to_json(const Profile& profile);

// Gives "U", "V", or "UV" for an instruction that ran in both pipes.
std::string_view pipe_text(const InstructionProfile& instruction);

// Puts stalls and failed pairings into words, such as "+1 address interlock; alone: never pairs".
std::string reasons_text(const InstructionProfile& instruction);

// Gives the pipe and the mean cost for a comment in generated code, such as "U 2".
std::string cost_text(const InstructionProfile& instruction);

// The report starts without sections.
Report cycles_report();
Section cycles_section(const ListedRoutine& routine, const Profile& profile);

} // namespace podlift::harness::cycles
