#include "harness/tools/mutate/report.hpp"

#include <fmt/format.h>

#include "harness/report/html.hpp"
#include "harness/report/table.hpp"

namespace podlift::harness {
namespace {

struct Count {
    void add(const Mutant& mutant) {
        ++mutants;
        killed += mutant.killed_by.has_value();
        equivalent += mutant.equivalent.has_value();
    }

    Row row(const std::string& name) const {
        return {name,
                std::to_string(mutants),
                std::to_string(killed),
                mutants == 0 ? "" : fmt::format("{}.{}%", 100 * killed / mutants, 1000 * killed / mutants % 10),
                std::to_string(equivalent),
                std::to_string(mutants - killed - equivalent)};
    }

    u64 mutants = 0, killed = 0, equivalent = 0;
};

Row heading(const char* first) { return {first, "faults", "killed", "", "equivalent", "survived"}; }

std::string why_alive(const Mutant& mutant) {
    if (mutant.reached == 0) return "no case gets there";
    if (mutant.took_effect == 0) return fmt::format("no effect in {} cases", mutant.reached);
    return fmt::format("its effect is lost in {} cases", mutant.took_effect);
}

std::string remarks(const RoutineMutants& routine) {
    std::vector<Row> rows;
    for (const Mutant& mutant : routine.mutants) {
        if (!mutant.killed_by && !mutant.equivalent)
            rows.push_back({hex(mutant.address), mutant.disassembly, mutant.fault, mutant.what, why_alive(mutant)});
    }
    std::string text = table(rows, "lllll", "  ") + indented(routine.reason, "  ");
    for (const std::string& warning : routine.warnings) text += indented("warning: " + warning, "  ");
    if (text.empty()) return text;
    return fmt::format(
        "{}: {}\n{}\n", routine.entry->name,
        routine.verdict == Verdict::match ? fmt::format("{} survived", rows.size()) : name_of(routine.verdict), text);
}

void mark_mutant(html::Section& section, const Mutant& mutant) {
    using enum html::Tone;
    if (!mutant.killed_by) {
        section.add_note(
            mutant.address,
            mutant.equivalent
                ? html::Text{fmt::format("{} is equivalent: {}", mutant.fault, *mutant.equivalent), faint}
                : html::Text{fmt::format("{} survived: {}; {}", mutant.fault, mutant.what, why_alive(mutant)), bad});
    }
    html::Line* const line = section.line_at(mutant.address);
    if (line == nullptr || line->tone == bad || line->tone == doubtful) return;
    line->tone = mutant.killed_by || mutant.equivalent ? good : mutant.reached == 0 ? doubtful : bad;
}

} // namespace

html::Page mutation_page(const Subject& subject, const MutationReport& report) {
    html::Page page = html::page_for(subject, "mutate");
    page.columns = {{"faults", true}, {"killed", true}, {"share", true}, {"equivalent", true}, {"survived", true}};
    for (std::size_t i = 0; i < report.routines.size(); ++i) {
        const RoutineMutants& routine = report.routines[i];
        html::Section& section = page.sections.emplace_back(html::section_for(subject, subject.routines().at(i)));
        if (routine.verdict != Verdict::match) {
            section.verdict = html::verdict_of(routine.verdict);
            section.remarks.push_back({routine.reason});
            continue;
        }
        Count count;
        for (const Mutant& mutant : routine.mutants) {
            count.add(mutant);
            mark_mutant(section, mutant);
        }
        const Row row = count.row("");
        section.cells = {row.begin() + 1, row.end()};
        section.verdict = count.mutants == count.killed + count.equivalent
                              ? html::Text{"no survivors", html::Tone::good}
                              : html::Text{"survivors", html::Tone::doubtful};
        for (const std::string& warning : routine.warnings)
            section.remarks.push_back({"Warning: " + warning, html::Tone::doubtful});
    }
    return page;
}

std::string mutation_text(const MutationReport& report) {
    std::string text;
    std::map<std::string, Count> kinds;
    std::vector<Row> routine_rows{heading("routine")}, kind_rows{heading("fault")};
    Count total;
    for (const RoutineMutants& routine : report.routines) {
        text += remarks(routine);
        Count count;
        for (const Mutant& mutant : routine.mutants) {
            count.add(mutant);
            total.add(mutant);
            kinds[mutant.fault].add(mutant);
        }
        const std::string& name = routine.entry->name;
        routine_rows.push_back(routine.verdict == Verdict::match ? count.row(name)
                                                                 : Row{name, name_of(routine.verdict)});
    }
    for (const auto& [kind, count] : kinds) kind_rows.push_back(count.row(kind));
    if (report.routines.size() > 1) routine_rows.push_back(total.row("all"));
    return text + (kinds.empty() ? "" : table(kind_rows, "lrrrrr") + "\n") + table(routine_rows, "lrrrrr");
}

Json json_of(const RoutineMutants& routine) {
    Count count;
    Json survivors = Json::array(), kills = Json::array();
    for (const Mutant& mutant : routine.mutants) {
        count.add(mutant);
        Json json{{"address", hex(mutant.address)},
                  {"disassembly", mutant.disassembly},
                  {"fault", mutant.fault},
                  {"what", mutant.what}};
        if (mutant.killed_by) {
            json["case"] = *mutant.killed_by;
        } else {
            json.update({{"reached", mutant.reached},
                         {"took_effect", mutant.took_effect},
                         {"equivalent", mutant.equivalent ? Json(*mutant.equivalent) : Json()}});
        }
        (mutant.killed_by ? kills : survivors).push_back(json);
    }
    return {{"name", routine.entry->name},
            {"verdict", name_of(routine.verdict)},
            {"reason", routine.reason.empty() ? Json() : Json(routine.reason)},
            {"cases", routine.cases},
            {"mutants", count.mutants},
            {"killed", count.killed},
            {"equivalent", count.equivalent},
            {"survivors", survivors},
            {"kills", kills},
            {"warnings", routine.warnings}};
}

} // namespace podlift::harness
