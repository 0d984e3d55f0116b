#pragma once

#include "cli/command.hpp"
#include "harness/fuzz/fuzz.hpp"
#include "harness/report/json.hpp"

// One campaign, spread over runs that share nothing but their reports.
namespace podlift::cli {

// From I/N, where I counts from 1. Everything if the option is absent.
harness::Shard shard_of(const Arguments& arguments, const std::string& option);

// What `merge` needs of a shard, to go into its report.
harness::Json shard_record(const Arguments& arguments, const harness::Subject& subject,
                           const harness::FuzzReport& report);

// What the shards of one campaign have found.
struct MergedShards {
    Arguments arguments; // the campaign's, with those of `merge`
    std::string subject; // as `fingerprint_of` gives it
    std::vector<harness::Tally> tallies;
    lifter::CodeHints learned;
};

// Throws Error unless the reports are those of all the shards of one campaign, each once.
MergedShards merge_shards(const Arguments& arguments);

// It changes with the binary, the manifest and its Lua files.
std::string fingerprint_of(const harness::Subject& subject);

} // namespace podlift::cli
