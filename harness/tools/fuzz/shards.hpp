#pragma once

#include "harness/report/json.hpp"
#include "harness/tools/fuzz/fuzz.hpp"
#include "support/process.hpp"

// One campaign can be spread over runs that share nothing but their reports.
namespace podlift::harness {

// The hash changes with the text of the port, of the hand ports and of what they include, or for a lifted port with the
// runtime. Paths and compilers do not change it, since shards may run on different machines.
std::string sources_hash(const PortChoice& port, const lifter::Manifest& manifest);

// A shard's report tells `merge` how it was run.
struct ShardRun {
    std::string version;                // Only the same version of podlift can merge it.
    Command options;                    // All the shards must have these options of `fuzz`.
    std::optional<std::string> sources; // Their hash is missing if they were edited during the run.
};

// Gives the value of the key `shard` in a shard's report.
Json shard_record(const ShardRun& run, const FuzzOptions& options, const Subject& subject, const FuzzReport& report);
bool is_shard_report(const std::string& text);

// The shards of one campaign agree on all of this.
struct ShardedCampaign {
    u64 shards = 0;
    std::string subject; // This hash covers the binary, the manifest and its Lua files.
    Command options;
    bool has_port = false;

    bool operator==(const ShardedCampaign&) const = default;
};

// These findings are one shard's, or the sum of several.
struct ShardFindings {
    ShardedCampaign campaign;
    std::string sources;
    std::vector<u64> interrupted; // The shards with these numbers did not run all their cases.
    std::vector<Tally> tallies;   // Each routine has one, and a last one holds what was learned.
};

// Throws Error unless the reports are those of all the shards of one campaign, each once.
ShardFindings merge_shards(const std::vector<std::string>& paths, const std::string& version);

// Judges the findings as `fuzz` would have. Throws Error unless the subject and the sources are those of the shards.
FuzzReport judge_shards(const ShardFindings& shards, Subject& subject, FuzzOptions options);

} // namespace podlift::harness
