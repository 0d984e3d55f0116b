#include "harness/tools/fuzz/report.hpp"

#include "harness/report/assumptions.hpp"
#include "harness/report/findings.hpp"

namespace podlift::harness {
namespace {

Json json_of(const CaseSize& size) {
    return {{"calls", size.calls}, {"steps", size.steps}, {"nonzero_bytes", size.nonzero_bytes}};
}

Json json_of(const InputFindings& findings) {
    Json inputs = Json::object();
    for (const InputFindings::Note& note : findings.inputs) inputs[note.place] = note.kind;
    return {{"runs", findings.runs}, {"kept", findings.kept}, {"inputs", inputs}};
}

void add_evidence(Json& json, const HandPortEvidence& evidence) {
    for (const Link& link : evidence.chain) {
        json["chain"].push_back({{"address", hex(link.address)},
                                 {"disassembly", link.disassembly},
                                 {"execution", link.execution},
                                 {"step", link.step},
                                 {"inputs", link.inputs},
                                 {"from_case", link.from_case}});
    }
    for (const Lookalike& each : evidence.lookalikes) {
        json["lookalikes"].push_back({{"address", hex(each.address)},
                                      {"disassembly", each.disassembly},
                                      {"fault", each.fault},
                                      {"what", each.what},
                                      {"addresses", hex_list(each.addresses)},
                                      {"exact", true}});
    }
    json["clues"] = evidence.clues;
    if (const auto& failed = evidence.checkpoint) {
        json["checkpoint"] = {{"file", failed->line.file},        {"line", failed->line.number},
                              {"address", hex(failed->address)},  {"pass", failed->pass},
                              {"place", failed->difference.what}, {"oracle", failed->difference.oracle},
                              {"port", failed->difference.port}};
    }
}

Json json_of(const Mismatch& mismatch, const Failure& failure) {
    const Bisection& bisection = mismatch.bisection;
    Json json{{"case", mismatch.case_file.empty() ? Json() : Json(mismatch.case_file.string())},
              {"address", nullptr},
              {"index", failure.index},
              {"differences", json_of(failure.differences)}};
    if (const auto& culprit = bisection.culprit) {
        json.update({{"address", hex(culprit->address)},
                     {"disassembly", culprit->disassembly},
                     {"execution", culprit->execution},
                     {"step", culprit->step},
                     {"inputs", culprit->inputs},
                     {"results", json_of(culprit->results)}});
    } else {
        json["reason"] = bisection.reason;
    }
    if (const auto& shrinkage = mismatch.shrinkage)
        json["shrunk"] = {{"from", json_of(shrinkage->before)}, {"to", json_of(shrinkage->after)}};
    if (bisection.hand_port) add_evidence(json, *bisection.hand_port);
    if (bisection.line) json.update({{"file", bisection.line->file}, {"line", bisection.line->number}});
    return json;
}

} // namespace

Json json_of(const RoutineReport& routine, OracleKind oracle) {
    const Tally& tally = routine.tally;
    Json faults = Json::array();
    for (const auto& [ending, count] : tally.endings) {
        faults.push_back({{"kind", name_of(Outcome{ending.reason}.kind())},
                          {"reason", podlift::name_of(ending.reason)},
                          {"address", ending.address == 0 ? Json() : Json(hex(ending.address))},
                          {"cases", count},
                          {"listed", routine.is_listed(ending)}});
        if (routine.imports.contains(ending)) faults.back()["import"] = routine.imports.at(ending);
    }
    Json json{{"name", routine.entry->name},
              {"verdict", name_of(routine.verdict)},
              {"oracle", name_of(oracle)},
              {"cases", tally.cases},
              {"returned", tally.returned},
              {"exhausted", tally.exhausted},
              {"searched", tally.searched},
              {"direct", tally.direct},
              {"control_words", hex_list(tally.control_words)},
              {"faults", faults},
              {"instructions", routine.own.instructions},
              {"covered", routine.own.covered},
              {"missed", hex_list(tally.cases == 0 ? std::vector<Address>() : routine.missed)},
              {"callee_instructions", routine.callees.instructions},
              {"callees_covered", routine.callees.covered},
              {"corrections", json_of(tally.corrections)},
              {"unicorn_overruled", tally.overruled},
              {"reasons", routine.reasons},
              {"warnings", routine.warnings},
              {"assumes", harness::json_of(routine.assumes)},
              {"guesses", routine.entry->guesses}};
    if (routine.is_recorded)
        json.update({{"recorded", tally.cases}, {"varied", tally.varied}, {"after_recorded", tally.after_recorded}});
    if (const auto& fallback = routine.fallback) {
        json["fallback"] = {{"used", fallback->kind == Fallback::Kind::amended ? "amended" : "automatic"},
                            {"why", fallback->why},
                            {"changes", fallback->changes},
                            {"lines", fallback->lines}};
    }
    if (routine.findings) json["search"] = json_of(*routine.findings);
    for (const lifter::RoutineEntry* entry : routine.hand_ports)
        json["hand_ports"].push_back({{"name", entry->name}, {"scratch", entry->scratch.names}});
    if (routine.mismatch) json["mismatch"] = json_of(*routine.mismatch, *tally.failure);
    return json;
}

} // namespace podlift::harness
