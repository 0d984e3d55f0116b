#include "cli/shards.hpp"

#include <fmt/format.h>

#include "harness/worker/wire.hpp"
#include "lifter/support/files.hpp"
#include "lifter/support/sha256.hpp"
#include "lifter/support/spelling.hpp"

namespace podlift::cli {
namespace {

using harness::Json;
using harness::Tally;
using Values = std::map<std::string, std::vector<std::string>>;

constexpr const char* campaign_options[] = {"routine", "address", "symbol", "cases",     "time", "seed",
                                            "cw",      "oracle",  "search", "no-shrink", "hand", "no-hand"};

struct ShardFile {
    Json campaign;
    u64 index = 0;
    std::vector<Tally> tallies; // one for each routine, and a last one for what was learned
};

ShardFile read_shard(const std::string& path) {
    try {
        const Json report = Json::parse(read_file(path));
        if (!report.contains("shard")) throw Error("{}: it is not the report of `fuzz --shard I/N --json`", path);
        const Json& shard = report["shard"];
        if (shard.at("campaign").at("podlift") != PODLIFT_VERSION)
            throw Error("{}: it was written by podlift {}; merge it with that", path,
                        shard["campaign"]["podlift"].dump());
        const Bytes bytes = parse_hex_bytes(shard.at("tallies").get<std::string>()).value_or(Bytes());
        return {shard["campaign"], shard.at("index"),
                harness::from_wire<std::vector<Tally>>({bytes.begin(), bytes.end()})};
    } catch (const Json::exception& error) {
        throw Error("{}: damaged report: {}", path, error.what());
    }
}

} // namespace

harness::Shard shard_of(const Arguments& arguments) {
    const std::string typed = arguments.text("shard").value_or("1/1");
    const std::size_t slash = typed.find('/');
    if (slash == std::string::npos) throw Error("--shard: '{}' is not of the form I/N, such as 2/8", typed);
    const u64 count = *Arguments({{"shard", {typed.substr(slash + 1)}}}).number("shard", 1, 1 << 20);
    return {*Arguments({{"shard", {typed.substr(0, slash)}}}).number("shard", 1, count) - 1, count};
}

std::string fingerprint_of(const harness::Subject& subject) {
    std::string all = subject.image().sha256;
    if (is_regular_file(subject.manifest().path)) all += normalise_text(read_file(subject.manifest().path));
    for (const lifter::Script& library : subject.manifest().libraries) all += library.text;
    return sha256(all);
}

Json shard_record(const Arguments& arguments, const harness::Subject& subject, const harness::FuzzReport& report) {
    const harness::Shard shard = shard_of(arguments);
    Values options;
    for (const char* name : campaign_options) {
        if (arguments.has(name)) options[name] = arguments.all(name);
    }
    std::vector<Tally> tallies;
    for (const harness::RoutineReport& routine : report.routines) {
        Tally& tally = tallies.emplace_back(routine.tally);
        const bool is_unexplained = routine.verdict == harness::Verdict::error && !tally.failure;
        if (is_unexplained)
            tally.failure = {shard.index, fmt::format("shard {}: {}", shard.index + 1, routine.reasons.at(0))};
        tally.lessons = {};
    }
    tallies.push_back({.lessons = subject.learned()});
    const std::string wire = to_wire(tallies);
    return {{"index", shard.index + 1},
            {"campaign",
             {{"podlift", PODLIFT_VERSION},
              {"shards", shard.count},
              {"subject", fingerprint_of(subject)},
              {"options", options},
              {"has_port", arguments.has("port")}}},
            {"tallies", fmt::format("{:02x}", fmt::join(Bytes(wire.begin(), wire.end()), ""))}};
}

MergedShards merge_shards(const Arguments& arguments) {
    const std::vector<std::string> paths = arguments.all("REPORT...");
    const ShardFile first = read_shard(paths[0]);
    std::vector<Tally> tallies(first.tallies.size());
    std::map<u64, std::string> seen;
    for (const std::string& path : paths) {
        const ShardFile shard = read_shard(path);
        if (shard.campaign != first.campaign || shard.tallies.size() != tallies.size() || tallies.empty()) {
            throw Error("{}: it is of another campaign than {}: the binary, the manifest or the options differ", path,
                        paths[0]);
        }
        if (!seen.emplace(shard.index, path).second)
            throw Error("{}: it is shard {}, and so is {}", path, shard.index, seen[shard.index]);
        for (std::size_t i = 0; i < tallies.size(); ++i) tallies[i].add(shard.tallies[i]);
    }
    for (u64 index = 1; index <= first.campaign.at("shards").get<u64>(); ++index) {
        if (!seen.contains(index))
            throw Error("the report of shard {}/{} is missing", index, first.campaign["shards"].dump());
    }
    if (first.campaign.at("has_port") != arguments.has("port"))
        throw Error("{}: give --port if the shards had it, and only then", paths[0]);

    Values values = first.campaign.at("options");
    for (const char* name : {"BINARY", "manifest", "port", "jobs", "out", "json", "junit", "html"}) {
        if (arguments.has(name)) values[name] = arguments.all(name);
    }
    const lifter::CodeHints learned = tallies.back().lessons;
    tallies.pop_back();
    return {Arguments(values), first.campaign.at("subject"), tallies, learned};
}

} // namespace podlift::cli
