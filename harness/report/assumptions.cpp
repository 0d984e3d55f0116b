#include "harness/report/assumptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "support/printable.hpp"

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

Json json_of(const std::vector<lifter::Assumption>& assumes) {
    auto list = Json::array();
    for (const lifter::Assumption& each : assumes) {
        list.push_back({{"kind", each.kind}, {"text", each.text}});
        if (each.address) list.back()["address"] = hex(*each.address);
        if (!each.name.empty()) list.back()["name"] = each.name;
    }
    return list;
}

void list_on_page(Document& remarks, const std::vector<lifter::Assumption>& assumes) {
    for (const lifter::Assumption& each : assumes) {
        if (each.kind != "scratch") remarks.page_only().add(Paragraph{{"Rests on: " + each.text, Tone::faint}});
    }
}

Document assumptions_text(const std::string& heading, const std::vector<RoutineAssumptions>& routines) {
    std::vector<Line> lines;
    for (const auto& [routine, assumes] : routines) {
        const std::string name = one_line(routine);
        for (const lifter::Assumption& assumption : assumes) {
            if (assumption.kind == "scratch") continue; // the routine's own remarks have it
            const bool is_summed_up =
                summaries.contains(assumption.kind) && count_with(routines, assumption.kind) > max_routines_in_detail;
            const std::string& text = is_summed_up ? summaries.at(assumption.kind) : assumption.text;
            auto line = std::ranges::find(lines, text, &Line::text);
            if (line == lines.end()) line = lines.insert(line, {text});
            if (line->routines.empty() || line->routines.back() != name) line->routines.push_back(name);
        }
    }
    Document list, whole;
    for (const Line& line : lines) {
        const bool is_of_all = line.routines.size() == routines.size();
        list.add(Paragraph{is_of_all ? line.text : fmt::format("{} ({})", line.text, fmt::join(line.routines, ", "))});
    }
    whole.add_remarks({heading}, list);
    return whole;
}

} // namespace podlift::harness
