#pragma once

#include "cli/command.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/fuzz/fuzz.hpp"
#include "lifter/manifest/manifest.hpp"

// One campaign, spread over runs that share nothing but their reports.
namespace podlift::cli {

// From I/N, where I counts from 1. Everything if the option is absent.
harness::Shard shard_of(const Arguments& arguments, const std::string& option);

// It changes with the text of the port, of the hand ports and of what they include, or without --port with the runtime.
// Paths and compilers do not change it, since shards may run on different machines.
std::string sources_hash(const Arguments& arguments, const lifter::Manifest& manifest);

// What `merge` needs of a shard, to go into its report. `sources` is the hash from before the run.
harness::Json shard_record(const Arguments& arguments, const harness::Subject& subject, const std::string& sources,
                           const harness::FuzzReport& report);

// What the shards of one campaign have found.
struct MergedShards {
    Arguments arguments;          // the campaign's, with those of `merge`
    std::string subject;          // as `fingerprint_of` gives it
    std::string sources;          // as `sources_hash` gives it
    std::vector<u64> interrupted; // the numbers of the shards that did not run all their cases
    std::vector<harness::Tally> tallies;
    lifter::CodeHints learned;
};

// Throws Error unless the reports are those of all the shards of one campaign, each once.
MergedShards merge_shards(const Arguments& arguments);

// Throws Error unless the sources that are here now are those that the shards tested.
void check_sources(const MergedShards& shards, const lifter::Manifest& manifest);

// Gives each routine that has run a warning if a shard was interrupted.
void note_interrupted_shards(const MergedShards& shards, harness::FuzzReport& report);

// It changes with the binary, the manifest and its Lua files.
std::string fingerprint_of(const harness::Subject& subject);

} // namespace podlift::cli
