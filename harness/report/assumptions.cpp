#include "harness/report/assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "harness/report/table.hpp"

namespace podlift::harness {
namespace {

// With more routines than this, the usual kinds get one line each, and the other reports have the details.
constexpr std::size_t max_routines_in_detail = 3;
const std::map<std::string, std::string> summaries{{"not_run", "instructions that never ran"},
                                                   {"guess", "the guesses of the entries"}};

struct Line {
    std::string text;
    std::vector<std::string> routines;
};

std::size_t count_with(const std::vector<RoutineAssumptions>& routines, const std::string& kind) {
    return std::ranges::count_if(routines, [&](const RoutineAssumptions& each) {
        return std::ranges::count(each.assumes, kind, &lifter::Assumption::kind) > 0;
    });
}

} // namespace

nlohmann::ordered_json json_of(const std::vector<lifter::Assumption>& assumes) {
    auto list = nlohmann::ordered_json::array();
    for (const lifter::Assumption& each : assumes) {
        list.push_back({{"kind", each.kind}, {"text", each.text}});
        if (each.address) list.back()["address"] = fmt::format("{:#x}", *each.address);
        if (!each.name.empty()) list.back()["name"] = each.name;
    }
    return list;
}

std::string assumptions_text(const std::string& heading, const std::vector<RoutineAssumptions>& routines) {
    std::vector<Line> lines;
    for (const auto& [routine, assumes] : routines) {
        for (const lifter::Assumption& assumption : assumes) {
            if (assumption.kind == "scratch") continue; // the routine's own remarks have it
            const bool is_summed_up =
                summaries.contains(assumption.kind) && count_with(routines, assumption.kind) > max_routines_in_detail;
            const std::string& text = is_summed_up ? summaries.at(assumption.kind) : assumption.text;
            auto line = std::ranges::find(lines, text, &Line::text);
            if (line == lines.end()) line = lines.insert(line, {text});
            if (line->routines.empty() || line->routines.back() != routine) line->routines.push_back(routine);
        }
    }
    if (lines.empty()) return "";
    std::string text = heading + "\n";
    for (const Line& line : lines) {
        const bool is_of_all = line.routines.size() == routines.size();
        text +=
            indented(is_of_all ? line.text : fmt::format("{} ({})", line.text, fmt::join(line.routines, ", ")), "  ");
    }
    return text + "\n";
}

} // namespace podlift::harness
