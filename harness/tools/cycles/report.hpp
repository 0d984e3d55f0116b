#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

// The total, the loops, the untimed instructions, and a line for each instruction that ran.
std::string listing(const Profile& profile);

// The same as an object. `cycles` is the count of one run: the median, if there were several.
nlohmann::json to_json(const Profile& profile);

// "U", "V", or "UV" if it ran in both.
std::string_view pipe_text(const Tally& tally);

// Its stalls and failed pairings in words, such as "+1 address interlock; alone: never pairs".
std::string reasons_text(const InstructionProfile& instruction);

// Its pipe and mean cost for a comment in generated code, such as "U 2".
std::string cost_text(const InstructionProfile& instruction);

} // namespace podlift::harness::cycles
