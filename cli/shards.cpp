#include "cli/shards.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "cli/file_checks.hpp"
#include "cli/source_files.hpp"
#include "cli/terminal.hpp"
#include "harness/cases/case_json.hpp"
#include "harness/process/packing.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;
using harness::Json;
using harness::Tally;
using Values = std::map<std::string, std::vector<std::string>>;

constexpr const char* campaign_options[] = {"routine", "address", "symbol",    "cases",     "time", "seed",   "cw",
                                            "oracle",  "search",  "no-search", "no-shrink", "hand", "no-hand"};

// What all the shards of one campaign agree on.
struct Campaign {
    u64 shards = 0;
    std::string subject;
    Values options;
    bool has_port = false;

    bool operator==(const Campaign&) const = default;
};

struct ShardFile {
    Campaign campaign;
    u64 index = 0;
    std::string sources;
    bool was_interrupted = false;
    std::vector<Tally> tallies; // one for each routine, and a last one for what was learned
};

ShardFile to_shard(const nlohmann::json& report) {
    if (!report.contains("shard")) throw Error("it is not the report of `fuzz --shard I/N --json`");
    const nlohmann::json &shard = report["shard"], &campaign = shard.at("campaign");
    if (campaign.at("podlift") != PODLIFT_VERSION)
        throw Error("it was written by podlift {}; merge it with that", campaign["podlift"].dump());
    if (!shard.contains("sources"))
        throw Error("it does not say which sources it tested, since an older podlift wrote it; run the shard again");
    if (shard["sources"].is_null()) throw Error("its sources were edited while it ran; run the shard again");
    const Bytes bytes = parse_hex_bytes(shard.at("tallies").get<std::string>()).value_or(Bytes());
    ShardFile file{{campaign.at("shards"), campaign.at("subject"), campaign.at("options"), campaign.at("has_port")},
                   shard.at("index"),
                   shard.at("sources"),
                   shard.at("interrupted"),
                   harness::unpack<std::vector<Tally>>(std::string(bytes.begin(), bytes.end()))};
    if (file.tallies.size() != report.at("routines").size() + 1)
        throw Error("damaged report: its tallies are not those of its routines");
    return file;
}

ShardFile read_shard(const std::string& path) {
    const std::string text = read_file(path);
    try {
        return to_shard(harness::parse_json(text));
    } catch (const Json::exception& error) {
        throw Error("{}: damaged report: {}", path, harness::problem_of(error));
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

bool is_shard_report(const std::string& text) { return nlohmann::json::parse(text, nullptr, false).contains("shard"); }

std::string hash_of_file(const fs::path& file) { return sha256(normalise_text(read_file(file))); }

// What a lifted port is built with, besides what comes from the binary.
std::set<fs::path> runtime_files() {
    std::set<fs::path> files;
    for (const char* folder : {"runtime", "x87"}) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(data_dir() / folder)) {
            const fs::path kind = entry.path().extension();
            if (kind == ".cpp" || kind == ".hpp" || kind == ".h") files.insert(entry.path());
        }
    }
    return files;
}

// Null unless the sources are still those that the run began with.
Json unchanged_sources(const Arguments& arguments, const lifter::Manifest& manifest, const std::string& sources) {
    if (sources_hash(arguments, manifest) == sources) return sources;
    warn("the sources were edited while this shard ran, so `merge` will refuse its report");
    return nullptr;
}

} // namespace

std::string sources_hash(const Arguments& arguments, const lifter::Manifest& manifest) {
    std::string hashes;
    if (const auto folder = arguments.text("port")) {
        for (const fs::path& file : port_files(*folder)) hashes += hash_of_file(file);
    } else {
        for (const fs::path& file : runtime_files()) hashes += hash_of_file(file);
    }
    if (!arguments.has("no-hand")) {
        for (const fs::path& file : hand_port_files(arguments, manifest)) hashes += hash_of_file(file);
    }
    return sha256(hashes);
}

harness::Shard shard_of(const Arguments& arguments, const std::string& option) {
    const std::string typed = arguments.text(option).value_or("1/1");
    const std::size_t slash = typed.find('/');
    if (slash == std::string::npos) throw Error("--{}: '{}' is not of the form I/N, such as 2/8", option, typed);
    const u64 count = parse_number(option, typed.substr(slash + 1), 1, 1 << 20);
    return {parse_number(option, typed.substr(0, slash), 1, count) - 1, count};
}

std::string fingerprint_of(const harness::Subject& subject) {
    std::string all = subject.image().sha256;
    if (is_regular_file(subject.manifest().path)) all += normalise_text(read_file(subject.manifest().path));
    for (const lifter::Script& library : subject.manifest().libraries) all += library.text;
    return sha256(all);
}

Json shard_record(const Arguments& arguments, const harness::Subject& subject, const std::string& sources,
                  const harness::FuzzReport& report) {
    const harness::Shard shard = shard_of(arguments, "shard");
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
    const std::string wire = harness::pack(tallies);
    return {{"index", shard.index + 1},
            {"sources", unchanged_sources(arguments, subject.manifest(), sources)},
            {"interrupted", is_interrupted()},
            {"campaign",
             {{"podlift", PODLIFT_VERSION},
              {"shards", shard.count},
              {"subject", fingerprint_of(subject)},
              {"options", options},
              {"has_port", arguments.has("port")}}},
            {"tallies", fmt::format("{:02x}", fmt::join(Bytes(wire.begin(), wire.end()), ""))}};
}

MergedShards merge_shards(const Arguments& arguments) {
    check_reports_spare(arguments, "the report of a shard", is_shard_report);
    const std::vector<std::string> paths = arguments.all("REPORT...");
    const ShardFile first = read_shard(paths[0]);
    std::vector<Tally> tallies(first.tallies.size());
    std::map<u64, std::string> seen;
    std::vector<u64> interrupted;
    for (const std::string& path : paths) {
        const ShardFile shard = read_shard(path);
        if (shard.campaign != first.campaign || shard.tallies.size() != tallies.size()) {
            throw Error("{}: it is of another campaign than {}: the binary, the manifest or the options differ", path,
                        paths[0]);
        }
        if (shard.sources != first.sources)
            throw Error("{}: it tested other sources than {}: the port or a hand port differs", path, paths[0]);
        if (shard.was_interrupted) interrupted.push_back(shard.index);
        if (!seen.emplace(shard.index, path).second)
            throw Error("{}: it is shard {}, and so is {}", path, shard.index, seen[shard.index]);
        for (std::size_t i = 0; i < tallies.size(); ++i) tallies[i].add(shard.tallies[i]);
    }
    for (u64 index = 1; index <= first.campaign.shards; ++index) {
        if (!seen.contains(index)) throw Error("the report of shard {}/{} is missing", index, first.campaign.shards);
    }
    if (first.campaign.has_port != arguments.has("port"))
        throw Error("{}: give --port if the shards had it, and only then", paths[0]);

    Values values = first.campaign.options;
    for (const char* name : {"BINARY", "manifest", "port", "jobs", "out", "json", "junit", "html"}) {
        if (arguments.has(name)) values[name] = arguments.all(name);
    }
    const lifter::CodeHints learned = tallies.back().lessons;
    tallies.pop_back();
    return {Arguments(values), first.campaign.subject, first.sources, interrupted, tallies, learned};
}

void check_sources(const MergedShards& shards, const lifter::Manifest& manifest) {
    if (shards.sources == sources_hash(shards.arguments, manifest)) return;
    throw Error(
        "the shards tested other sources than these: {}, a hand port or a file that they include differs; run the "
        "shards again",
        shards.arguments.text("port").value_or("podlift's runtime"));
}

void note_interrupted_shards(const MergedShards& shards, harness::FuzzReport& report) {
    for (harness::RoutineReport& routine : report.routines) {
        if (routine.verdict == harness::Verdict::skipped) continue;
        for (const u64 number : shards.interrupted)
            routine.warnings.push_back(
                fmt::format("shard {} was interrupted, so some of its cases may not have run", number));
    }
}

} // namespace podlift::cli
