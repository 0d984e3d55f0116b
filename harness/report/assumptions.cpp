#include "harness/report/assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/report/table.hpp"

namespace podlift::harness {
namespace {

// With more routines than this, a line for each would only repeat the table's coverage.
constexpr std::size_t max_lines_on_coverage = 3;

struct Line {
    std::string text;
    std::vector<std::string> routines;
};

bool is_on_coverage(const lifter::Assumption& assumption) { return assumption.kind == "not_run"; }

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
    const std::size_t partly_covered = std::ranges::count_if(
        routines, [](const RoutineAssumptions& each) { return std::ranges::any_of(each.assumes, is_on_coverage); });
    std::vector<Line> lines;
    for (const auto& [routine, assumes] : routines) {
        for (const lifter::Assumption& assumption : assumes) {
            if (assumption.kind == "scratch") continue; // the routine's own remarks have it
            const bool is_summed_up = is_on_coverage(assumption) && partly_covered > max_lines_on_coverage;
            const std::string text = is_summed_up ? "instructions that never ran" : assumption.text;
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
