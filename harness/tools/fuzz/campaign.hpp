#pragma once

#include <chrono>

#include "harness/compare/oracle.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/fuzz/tally.hpp"

namespace podlift::harness {

// A shard takes the case at `index` from every `count` cases in a row.
struct Shard {
    u64 index = 0;
    u64 count = 1;
};

struct CampaignOptions {
    u64 cases = 0;
    Shard shard;
    CaseOptions source;
    OracleKind oracle = OracleKind::unicorn;
    bool learns = false;
    unsigned jobs = 1;
    std::function<bool()> should_stop; // cases that have begun are finished
    Progress progress;
    u64 patience = 1; // multiplies the time that the port is allowed
};

// Runs one routine's cases in workers, up to the first that fails.
Tally run_campaign(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port,
                   const CampaignOptions& options);

} // namespace podlift::harness
