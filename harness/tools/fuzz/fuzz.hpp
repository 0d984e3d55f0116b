#pragma once

#include "harness/tools/fuzz/campaign.hpp"
#include "harness/tools/fuzz/judgement.hpp"

namespace podlift::harness {

// Whether searched and direct cases follow the written ones.
enum class FurtherCases { as_listed, always, never };

struct FuzzOptions {
    std::optional<u64> cases;                          // overrides the entries'
    std::optional<std::chrono::duration<double>> time; // for all routines together
    Shard shard;
    CaseOptions source;
    std::filesystem::path saved_case_file; // where source.saved came from
    OracleKind oracle = OracleKind::unicorn;
    PortChoice port;
    std::filesystem::path out;
    std::function<bool()> is_interrupted;
    bool shrinks = true;
    bool captures_frames = false; // A failing case that has frames is run once more.
    FurtherCases further = FurtherCases::as_listed;
    bool falls_back = false; // An entry whose own inputs fail or give no evidence is tried with others.
    std::map<std::string, std::shared_ptr<const Fixture>> recordings; // These are by the names of their routines.
    std::vector<Tally> of_shards; // Each routine has what this campaign's shards found, and is not run again.
    bool is_quick = false;        // The port is built without optimisation.
    std::function<void(const std::string& routine, Verdict)> on_verdict; // A lesson may bring a second for a routine.
};

struct FuzzReport {
    OracleKind oracle = OracleKind::unicorn;
    std::vector<RoutineReport> routines;
    lifter::CodeHints lessons; // those that this run has saved
};

// Lifts, builds and compares, and saves and bisects each routine's first failing case. When the oracle does what the
// port has not foreseen, the subject learns it, the lesson is saved beside the manifest, and what it touches is run
// again.
FuzzReport fuzz(Subject& subject, const FuzzOptions& options);

// Makes a few cases of every entry that has Lua, in this binary or not, and runs none.
FuzzReport try_lua(const Subject& subject, const FuzzOptions& options);

} // namespace podlift::harness
