#include "harness/tools/match/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/compare/describe.hpp"
#include "harness/report/json.hpp"

namespace podlift::harness {
namespace {

namespace match = lifter::match;
using match::CarriedRoutine;
using match::Status;

constexpr std::size_t context_rows = 3, most_listed_rows = 80;

std::string instruction_text(const lifter::Image& image, Address address) {
    const auto instruction = lifter::decode(image.bytes_at(address), address);
    return fmt::format("{:#x}  {}", address, instruction ? instruction->text() : "?");
}

bool is_change(const match::Row& row) { return row.fit == match::Row::Fit::differs; }

Document listing(const std::vector<match::Row>& rows, const match::Matcher& matcher) {
    std::vector<Row> lines;
    std::size_t next = 0, unlisted = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const auto near =
            std::span(rows).first(std::min(rows.size(), i + context_rows + 1)).subspan(i - std::min(i, context_rows));
        if (std::ranges::none_of(near, is_change)) continue;
        const match::Row& row = rows[i];
        if (lines.size() >= most_listed_rows) {
            unlisted += is_change(row);
            continue;
        }
        if (i != std::exchange(next, i + 1)) lines.push_back({"...", "", "..."});
        lines.push_back({row.before != nullptr ? instruction_text(matcher.old_image(), row.before->address) : "",
                         !is_change(row)         ? ""
                         : row.before == nullptr ? ">"
                         : row.after == nullptr  ? "<"
                                                 : "|",
                         row.after != nullptr ? instruction_text(matcher.new_image(), row.after->address) : ""});
    }
    Document text{Document::Role::indented, {Table{"lll", {}, lines}}};
    if (lines.empty()) text.say("Its instructions are alike, but they are joined up differently, as by a jump table.");
    if (unlisted > 0) text.say("and {} more changes, which --json lists", unlisted);
    return text;
}

std::string remark_on(const CarriedRoutine& routine) {
    const match::Finding& finding = routine.finding;
    if (!finding.address) return finding.reason;
    std::vector<std::string> remarks;
    if (!finding.changed_callees.empty())
        remarks.push_back(fmt::format("unlisted callees differ: {:#x}", fmt::join(finding.changed_callees, ", ")));
    if (routine.lacks) remarks.push_back("will be skipped: " + *routine.lacks);
    return fmt::format("{}", fmt::join(remarks, "; "));
}

void list_globals(Document& text, const match::Carried& carried) {
    if (carried.globals.empty()) return;
    std::vector<Row> rows;
    std::size_t placed = 0;
    for (const auto& [name, placement] : carried.globals) {
        placed += placement.address.has_value();
        if (!placement.remark.empty())
            rows.push_back({name, placement.address ? hex(*placement.address) : "not placed", placement.remark});
    }
    text.say("{} of {} globals placed", placed, carried.globals.size());
    text.indented().add(Table{"lll", {}, rows});
}

const char* verdict_of(const Behaviour& behaviour) {
    constexpr const char* names[] = {"same", "differs", "inconclusive", "error", "skipped"};
    return names[static_cast<int>(behaviour.verdict)];
}

Json json_of(const Behaviour& behaviour) {
    Json json{{"verdict", verdict_of(behaviour)}, {"cases", behaviour.cases}, {"returned", behaviour.returned}};
    if (!behaviour.reason.empty()) json["reason"] = behaviour.reason;
    if (behaviour.verdict != Verdict::mismatch) return json;
    const BuildDifference& difference = behaviour.difference;
    json["difference"] = {{"case", behaviour.cases - 1},
                          {"what", difference.what},
                          {"old", difference.before},
                          {"new", difference.after}};
    json["difference"]["old_address"] = behaviour.parting ? Json(hex(behaviour.parting->before)) : Json();
    json["difference"]["new_address"] = behaviour.parting ? Json(hex(behaviour.parting->after)) : Json();
    return json;
}

Json json_of(const CarriedRoutine& routine, const match::Matcher& matcher) {
    const match::Finding& finding = routine.finding;
    Json json{{"name", routine.entry->name}, {"status", name_of(finding.status)}};
    if (finding.address) json["address"] = hex(*finding.address);
    if (routine.old_address) json["old_address"] = hex(*routine.old_address);
    if (!finding.candidates.empty()) json["candidates"] = hex_list(finding.candidates);
    if (!finding.address) json["reason"] = finding.reason;
    if (routine.lacks) json["skipped"] = *routine.lacks;
    if (!finding.changed_callees.empty()) json["changed_callees"] = hex_list(finding.changed_callees);
    if (finding.status == Status::changed) json["changes"] = Json::array();
    for (const match::Row& row : finding.rows) {
        const auto side = [](const match::Op* op, const lifter::Image& image) {
            return op == nullptr ? Json() : Json(instruction_text(image, op->address));
        };
        if (is_change(row))
            json["changes"].push_back(
                {{"old", side(row.before, matcher.old_image())}, {"new", side(row.after, matcher.new_image())}});
    }
    return json;
}

} // namespace

Document findings_text(const MatchReport& report) {
    Table summary{"lllll", {"routine", "status", "old", "new", ""}};
    Document listings;
    std::map<Status, int> counts;
    for (const lifter::RoutineEntry* entry : report.selected) {
        const CarriedRoutine& routine = report.carried.routine(*entry);
        const match::Finding& finding = routine.finding;
        ++counts[finding.status];
        summary.rows.push_back({entry->name, name_of(finding.status),
                                routine.old_address ? hex(*routine.old_address) : "",
                                finding.address ? hex(*finding.address) : "", remark_on(routine)});
        if (finding.status != Status::changed) continue;
        listings.add(Gap{});
        listings.say("{} has changed:", entry->name);
        listings.add(listing(finding.rows, *report.carried.matcher));
    }
    Document text{.parts = {summary, listings, Gap{}}};
    text.say("{} identical, {} changed, {} ambiguous, {} not found", counts[Status::identical], counts[Status::changed],
             counts[Status::ambiguous], counts[Status::not_found]);
    list_globals(text, report.carried);
    return text;
}

Document behaviours_text(const MatchReport& report) {
    Table summary{"llrl", {"routine", "behaviour", "cases", ""}};
    Document details;
    const match::Matcher& matcher = *report.carried.matcher;
    for (const lifter::RoutineEntry* entry : report.selected) {
        const Behaviour& behaviour = report.behaviours.at(entry->name);
        summary.rows.push_back({entry->name, verdict_of(behaviour), behaviour.cases, behaviour.reason});
        if (behaviour.verdict != Verdict::mismatch) continue;
        const BuildDifference& difference = behaviour.difference;
        Table sides{"lll", {"", "old", "new"}, {{difference.what, difference.before, difference.after}}};
        if (const auto& parting = behaviour.parting) {
            sides.rows.push_back({"first apart at", instruction_text(matcher.old_image(), parting->before),
                                  instruction_text(matcher.new_image(), parting->after)});
        }
        details.add(Gap{});
        details.say("{} differs in case {}:", entry->name, behaviour.cases - 1);
        details.indented().add(sides);
        if (!behaviour.parting)
            details.indented().say(
                "No changed instruction was seen to run: the data differ, or a value was computed from an address.");
    }
    return {.parts = {Gap{}, summary, details}};
}

void write_match_json(const std::filesystem::path& path, const MatchReport& report) {
    Json routines = Json::array(), globals = Json::array();
    for (const lifter::RoutineEntry* entry : report.selected) {
        routines.push_back(json_of(report.carried.routine(*entry), *report.carried.matcher));
        if (const auto behaviour = report.behaviours.find(entry->name); behaviour != report.behaviours.end())
            routines.back()["behaviour"] = json_of(behaviour->second);
    }
    for (const auto& [name, placement] : report.carried.globals) {
        globals.push_back({{"name", name}, {"old_address", hex(report.manifest.globals.at(name))}});
        if (placement.address) globals.back()["address"] = hex(*placement.address);
        if (!placement.remark.empty()) globals.back()["remark"] = placement.remark;
    }
    write_report(path, routines, {{"globals", globals}});
}

} // namespace podlift::harness
