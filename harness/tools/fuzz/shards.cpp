#include "harness/tools/fuzz/shards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "harness/cases/case_json.hpp"
#include "harness/process/packing.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/subject/source_files.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

struct ShardFile {
    u64 number = 0;
    ShardFindings findings;
};

ShardFile to_shard(const nlohmann::json& report, const std::string& version) {
    if (!report.contains("shard")) throw Error("it is not the report of `fuzz --shard I/N --json`");
    const nlohmann::json &shard = report["shard"], &campaign = shard.at("campaign");
    if (campaign.at("podlift") != version)
        throw Error("it was written by podlift {}; merge it with that", campaign["podlift"].dump());
    if (!shard.contains("sources"))
        throw Error("it does not say which sources it tested, since an older podlift wrote it; run the shard again");
    if (shard["sources"].is_null()) throw Error("its sources were edited while it ran; run the shard again");
    const Bytes bytes = parse_hex_bytes(shard.at("tallies").get<std::string>()).value_or(Bytes());
    ShardFindings findings{
        .campaign = {campaign.at("shards"), campaign.at("subject"), campaign.at("options"), campaign.at("has_port")},
        .sources = shard.at("sources"),
        .tallies = unpack<std::vector<Tally>>(std::string(bytes.begin(), bytes.end()))};
    if (shard.at("interrupted")) findings.interrupted.push_back(shard.at("index").get<u64>());
    if (findings.tallies.size() != report.at("routines").size() + 1)
        throw Error("damaged report: its tallies are not those of its routines");
    return {shard.at("index"), findings};
}

ShardFile read_shard(const std::string& path, const std::string& version) {
    const std::string text = read_file(path);
    try {
        return to_shard(parse_json(text), version);
    } catch (const Json::exception& error) {
        throw Error("{}: damaged report: {}", path, problem_of(error));
    } catch (const Error& error) {
        throw Error("{}: {}", path, error.what());
    }
}

// A lifted port is built with these files, besides what comes from the binary.
std::vector<fs::path> runtime_files() {
    std::set<fs::path> files;
    for (const char* folder : {"runtime", "x87"}) {
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(data_dir() / folder)) {
            const fs::path kind = entry.path().extension();
            if (kind == ".cpp" || kind == ".hpp" || kind == ".h") files.insert(entry.path());
        }
    }
    return {files.begin(), files.end()};
}

std::string fingerprint_of(const Subject& subject, const FuzzOptions& options) {
    std::string all = subject.image().sha256;
    if (is_regular_file(subject.manifest().path)) all += normalise_text(read_file(subject.manifest().path));
    for (const lifter::Script& library : subject.manifest().libraries) all += library.text;
    for (const auto& [name, file] : subject.manifest().files)
        all += is_regular_file(file) ? sha256(read_file(file)) : "";
    if (subject.snapshot() != nullptr) all += subject.snapshot()->fingerprint();
    for (const auto& [name, recording] : options.recordings) all += sha256(read_file(recording->path));
    return sha256(all);
}

} // namespace

std::string sources_hash(const PortChoice& port, const lifter::Manifest& manifest) {
    std::vector<fs::path> files = port.folder ? port_files(*port.folder) : runtime_files();
    if (port.uses_hand_ports) std::ranges::copy(hand_port_files(port.hand_files, manifest), std::back_inserter(files));
    std::string hashes;
    for (const fs::path& file : files) hashes += sha256(normalise_text(read_file(file)));
    return sha256(hashes);
}

Json shard_record(const ShardRun& run, const FuzzOptions& options, const Subject& subject, const FuzzReport& report) {
    const Shard& shard = options.shard;
    std::vector<Tally> tallies;
    for (const RoutineReport& routine : report.routines) {
        Tally& tally = tallies.emplace_back(routine.tally);
        const bool is_unexplained = routine.verdict == Verdict::error && !tally.failure;
        if (is_unexplained)
            tally.failure = {shard.index, fmt::format("shard {}: {}", shard.index + 1, routine.reasons.at(0))};
        tally.lessons = {};
    }
    tallies.push_back({.lessons = subject.learned()});
    const std::string wire = pack(tallies);
    return {{"index", shard.index + 1},
            {"sources", run.sources ? Json(*run.sources) : Json()},
            {"interrupted", is_interrupted()},
            {"campaign",
             {{"podlift", run.version},
              {"shards", shard.count},
              {"subject", fingerprint_of(subject, options)},
              {"options", run.options},
              {"has_port", options.port.folder.has_value()}}},
            {"tallies", fmt::format("{:02x}", fmt::join(Bytes(wire.begin(), wire.end()), ""))}};
}

bool is_shard_report(const std::string& text) { return nlohmann::json::parse(text, nullptr, false).contains("shard"); }

ShardFindings merge_shards(const std::vector<std::string>& paths, const std::string& version) {
    const ShardFindings first = read_shard(paths[0], version).findings;
    ShardFindings sum{first.campaign, first.sources, {}, std::vector<Tally>(first.tallies.size())};
    std::map<u64, std::string> seen;
    for (const std::string& path : paths) {
        const auto [number, shard] = read_shard(path, version);
        if (shard.campaign != sum.campaign || shard.tallies.size() != sum.tallies.size()) {
            throw Error("{}: it is of another campaign than {}: the binary, the manifest or the options differ", path,
                        paths[0]);
        }
        if (shard.sources != sum.sources)
            throw Error("{}: it tested other sources than {}: the port or a hand port differs", path, paths[0]);
        std::ranges::copy(shard.interrupted, std::back_inserter(sum.interrupted));
        if (!seen.emplace(number, path).second)
            throw Error("{}: it is shard {}, and so is {}", path, number, seen[number]);
        for (std::size_t i = 0; i < sum.tallies.size(); ++i) sum.tallies[i].add(shard.tallies[i]);
    }
    for (u64 number = 1; number <= sum.campaign.shards; ++number) {
        if (!seen.contains(number)) throw Error("the report of shard {}/{} is missing", number, sum.campaign.shards);
    }
    return sum;
}

FuzzReport judge_shards(const ShardFindings& shards, Subject& subject, FuzzOptions options) {
    if (shards.campaign.subject != fingerprint_of(subject, options))
        throw Error("the shards ran on another binary or manifest than {} and {}", subject.image().path.string(),
                    subject.manifest().path.string());
    if (shards.sources != sources_hash(options.port, subject.manifest())) {
        throw Error(
            "the shards tested other sources than these: {}, a hand port or a file that they include differs; run the "
            "shards again",
            options.port.folder.value_or("podlift's runtime").string());
    }
    const lifter::CodeHints& learned = shards.tallies.back().lessons;
    if (!learned.empty() && !options.port.folder) save_learned(subject.manifest(), subject.image(), learned);
    subject.learn(learned);
    options.of_shards = {shards.tallies.begin(), shards.tallies.end() - 1};
    FuzzReport report = fuzz(subject, options);
    for (RoutineReport& routine : report.routines) {
        if (routine.verdict == Verdict::skipped) continue;
        for (const u64 number : shards.interrupted)
            routine.warnings.push_back(
                fmt::format("shard {} was interrupted, so some of its cases may not have run", number));
    }
    return report;
}

} // namespace podlift::harness
