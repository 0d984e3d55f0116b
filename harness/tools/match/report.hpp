#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/match/behaviour.hpp"
#include "lifter/match/carry.hpp"

namespace podlift::harness {

struct MatchReport {
    const lifter::Manifest& manifest;
    const lifter::match::Carried& carried;
    std::vector<const lifter::RoutineEntry*> selected;
    std::map<std::string, Behaviour> behaviours; // If the builds were compared, each routine's name has one.
};

// Gives a line for each routine, the listings of those that changed, and the globals that are not certain.
Document findings_text(const MatchReport& report);
Document behaviours_text(const MatchReport& report);

void write_match_json(const std::filesystem::path& path, const MatchReport& report);

} // namespace podlift::harness
