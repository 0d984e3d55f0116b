#include "harness/tools/mutate/mutate.hpp"

#include <fmt/format.h>

#include "harness/report/findings.hpp"
#include "support/plural.hpp"

namespace podlift::harness {
namespace {

struct Count {
    void add(const Mutant& mutant) {
        ++mutants;
        killed += mutant.killed_by.has_value();
        equivalent += mutant.equivalent.has_value();
    }

    u64 survived() const { return mutants - killed - equivalent; }

    // Puts the counts after the cells that are given.
    Row row(Row cells) const {
        const std::string share =
            mutants == 0 ? "" : fmt::format("{}.{}%", 100 * killed / mutants, 1000 * killed / mutants % 10);
        cells.insert(cells.end(), {mutants, killed, share, equivalent, survived()});
        return cells;
    }

    u64 mutants = 0, killed = 0, equivalent = 0;
};

Table table_of_counts(const char* first) {
    return {"lrrrrr", {first, "faults", "killed", "", "equivalent", "survived"}};
}

std::string why_alive(const Mutant& mutant) {
    if (mutant.reached == 0) return "no case gets there";
    if (mutant.took_effect == 0) return fmt::format("no effect in {}", counted(mutant.reached, "case"));
    return fmt::format("its effect is lost in {}", counted(mutant.took_effect, "case"));
}

Document remarks_on(const RoutineMutants& routine) {
    Table survivors{"lllll"};
    for (const Mutant& mutant : routine.mutants) {
        if (!mutant.killed_by && !mutant.equivalent)
            survivors.rows.push_back(
                {hex(mutant.address), mutant.disassembly, mutant.fault, mutant.what, why_alive(mutant)});
    }
    Document remarks{.parts = {survivors, Paragraph{routine.reason}}};
    for (const std::string& warning : routine.warnings) remarks.add(Paragraph{{"warning: " + warning, Tone::doubtful}});
    return remarks;
}

void mark_mutant(Mark& mark, const Mutant& mutant) {
    using enum Tone;
    if (!mutant.killed_by && mutant.equivalent) {
        mark.notes.emplace_back(fmt::format("{} is equivalent: {}", mutant.fault, *mutant.equivalent), faint);
    } else if (!mutant.killed_by) {
        mark.notes.emplace_back(fmt::format("{} survived: {}; {}", mutant.fault, mutant.what, why_alive(mutant)), bad);
    }
    if (mark.tone == bad || mark.tone == doubtful) return;
    mark.tone = mutant.killed_by || mutant.equivalent ? good : mutant.reached == 0 ? doubtful : bad;
}

} // namespace

Report report_of(const Subject& subject, const MutationReport& found) {
    Report report{"mutate", {"rrrrr", {"faults", "killed", "share", "equivalent", "survived"}}};
    Document& text = report.text;
    if (!found.lessons.empty()) {
        text.say("The port was lifted again with this, which is now in {}:", learned_path(subject.manifest()).string());
        text.add(Code{{to_manifest_text(found.lessons)}});
    }
    std::map<std::string, Count> kinds;
    Table by_routine = table_of_counts("routine"), by_kind = table_of_counts("fault");
    Count total;
    for (std::size_t i = 0; i < found.routines.size(); ++i) {
        const RoutineMutants& routine = found.routines[i];
        const std::string& name = routine.entry->name;
        Section& section = report.sections.emplace_back(
            Section{subject.routines().at(i), verdict_text(routine.verdict), {}, remarks_on(routine)});
        if (routine.verdict != Verdict::match) {
            text.add_remarks({name, name_of(routine.verdict)}, section.remarks);
            by_routine.rows.push_back({name, name_of(routine.verdict)});
            continue;
        }
        Count count;
        for (const Mutant& mutant : routine.mutants) {
            for (Count* sum : {&count, &total, &kinds[mutant.fault]}) sum->add(mutant);
            mark_mutant(section.marks[mutant.address], mutant);
        }
        section.cells = count.row({});
        section.verdict = count.survived() == 0 ? Text("no survivors", Tone::good) : Text("survivors", Tone::doubtful);
        text.add_remarks({name, fmt::format("{} survived", count.survived())}, section.remarks);
        by_routine.rows.push_back(count.row({name}));
    }
    for (const auto& [kind, count] : kinds) by_kind.rows.push_back(count.row({kind}));
    if (found.routines.size() > 1) by_routine.rows.push_back(total.row({"all"}));
    if (!kinds.empty()) text.add(Document{.parts = {by_kind, Gap{}}});
    text.add(by_routine);
    return report;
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
