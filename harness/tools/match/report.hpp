#pragma once

#include "harness/tools/match/behaviour.hpp"
#include "lifter/match/carry.hpp"

// What `podlift match` prints and saves.
namespace podlift::harness {

struct MatchReport {
    const lifter::Manifest& manifest;
    const lifter::match::Carried& carried;
    std::vector<const lifter::RoutineEntry*> selected;
    std::map<std::string, Behaviour> behaviours; // by name, if the builds were compared
};

// A line for each routine, the listings of those that changed, and the globals that are not certain.
std::string findings_text(const MatchReport& report);
std::string behaviours_text(const MatchReport& report);

void write_match_json(const std::filesystem::path& path, const MatchReport& report);

} // namespace podlift::harness
