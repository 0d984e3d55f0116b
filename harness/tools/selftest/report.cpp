#include "harness/tools/selftest/selftest.hpp"

#include "harness/report/findings.hpp"
#include "support/plural.hpp"

namespace podlift::harness::selftest {
namespace {

Row row_of(const std::string& name, const Counts& counts) {
    Row row{name, counts.forms, counts.cases, counts.returned};
    if (counts.fast_x87 + counts.reference_x87 != 0) row.insert(row.end(), {counts.fast_x87, counts.reference_x87});
    return row;
}

void describe(Document& text, const FormFailure& failure, OracleKind oracle) {
    text.add(Gap{});
    text.say("{}: {}, case {}", name_of(failure.family), failure.form, failure.index);
    Document& details = text.indented();
    for (const std::string& line : failure.operands) details.add(Paragraph{line});
    details.add(Paragraph{failure.problem});
    if (failure.problem.empty()) details.indented().add(table_of(failure.differences, name_of(oracle), "port"));
}

Json json_of(const Counts& counts) {
    return {{"forms", counts.forms},
            {"cases", counts.cases},
            {"returned", counts.returned},
            {"fast_x87", counts.fast_x87},
            {"reference_x87", counts.reference_x87},
            {"overruled", counts.overruled}};
}

Json json_of(const FormFailure& failure) {
    return {{"family", name_of(failure.family)},
            {"form", failure.form},
            {"case", failure.index},
            {"operands", failure.operands},
            {"problem", failure.problem},
            {"differences", harness::json_of(failure.differences)}};
}

Json json_of(const OracleReport& report) {
    Json families = Json::object(), failures = Json::array();
    for (const auto& [family, counts] : report.families) families[name_of(family)] = json_of(counts);
    for (const FormFailure& failure : report.failures) failures.push_back(json_of(failure));
    return {{"oracle", name_of(report.oracle)},
            {"total", json_of(report.total())},
            {"families", families},
            {"corrections", harness::json_of(report.corrections)},
            {"failures", failures}};
}

} // namespace

Document report_text(const OracleReport& report) {
    const Counts total = report.total();
    Table families{"lrrrrr", {"family", "forms", "cases", "returned", "fast x87", "reference x87"}};
    for (const auto& [family, counts] : report.families) families.rows.push_back(row_of(name_of(family), counts));
    families.rows.push_back(row_of("all", total));
    Document whole;
    whole.say("Against {}:", report.oracle == OracleKind::native ? "the host CPU" : "Unicorn");
    Document& text = whole.indented();
    text.add(families);
    if (const Table made{"lrl", {"corrected", "times", ""}, rows_of(report.corrections)}; !made.rows.empty())
        text.add(Document{.parts = {Gap{}, made}});
    if (total.overruled != 0) {
        text.add(Gap{});
        text.say("The host CPU overruled Unicorn in {}.", counted(total.overruled, "case"));
    }
    for (const FormFailure& failure : report.failures) describe(text, failure, report.oracle);
    text.add(Gap{});
    if (report.failures.empty()) text.say("No difference in {} cases.", total.cases);
    if (!report.failures.empty()) text.say("{} of {} forms differ.", report.failures.size(), total.forms);
    return whole;
}

void write_json(const std::filesystem::path& path, const std::vector<OracleReport>& reports, u64 seed) {
    Json oracles = Json::array();
    for (const OracleReport& report : reports) oracles.push_back(json_of(report));
    write_report(path, Json::array(), {{"seed", seed}, {"oracles", oracles}});
}

} // namespace podlift::harness::selftest
