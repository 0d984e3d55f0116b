#include "harness/tools/selftest/report.hpp"

#include <fmt/format.h>

#include "harness/report/json.hpp"
#include "harness/report/table.hpp"

namespace podlift::harness::selftest {
namespace {

Row row_of(const std::string& name, const Counts& counts) {
    const bool has_x87 = counts.fast_x87 + counts.reference_x87 != 0;
    return {name,
            std::to_string(counts.forms),
            std::to_string(counts.cases),
            std::to_string(counts.returned),
            has_x87 ? std::to_string(counts.fast_x87) : "",
            has_x87 ? std::to_string(counts.reference_x87) : ""};
}

std::string failure_text(const FormFailure& failure, OracleKind oracle) {
    std::string text = fmt::format("\n  {}: {}, case {}\n", name_of(failure.family), failure.form, failure.index);
    for (const std::string& line : failure.operands) text += indented(line, "    ");
    if (!failure.problem.empty()) return text + indented(failure.problem, "    ");
    std::vector<Row> rows{{"", name_of(oracle), "port"}};
    for (const Difference& each : failure.differences) rows.push_back({each.what, each.oracle, each.port});
    return text + table(rows, "lll", "      ");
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
    Json differences = Json::array();
    for (const Difference& each : failure.differences)
        differences.push_back({{"what", each.what}, {"oracle", each.oracle}, {"port", each.port}});
    return {{"family", name_of(failure.family)}, {"form", failure.form},       {"case", failure.index},
            {"operands", failure.operands},      {"problem", failure.problem}, {"differences", differences}};
}

Json json_of(const OracleReport& report) {
    Json families = Json::object(), corrections = Json::object(), failures = Json::array();
    for (const auto& [family, counts] : report.families) families[name_of(family)] = json_of(counts);
    for (std::size_t i = 0; i < std::size(deviations); ++i) {
        if (report.corrections.counts[i] != 0) corrections[deviations[i].name] = report.corrections.counts[i];
    }
    for (const FormFailure& failure : report.failures) failures.push_back(json_of(failure));
    return {{"oracle", name_of(report.oracle)},
            {"total", json_of(report.total())},
            {"families", families},
            {"corrections", corrections},
            {"failures", failures}};
}

} // namespace

std::string report_text(const OracleReport& report) {
    const Counts total = report.total();
    std::vector<Row> rows{{"family", "forms", "cases", "returned", "fast x87", "reference x87"}};
    for (const auto& [family, counts] : report.families) rows.push_back(row_of(name_of(family), counts));
    rows.push_back(row_of("all", total));
    std::string text = fmt::format("Against {}:\n{}", report.oracle == OracleKind::native ? "the host CPU" : "Unicorn",
                                   table(rows, "lrrrrr", "  "));

    rows = {{"corrected", "times", ""}};
    for (std::size_t i = 0; i < std::size(deviations); ++i) {
        if (const u64 count = report.corrections.counts[i]; count != 0)
            rows.push_back({deviations[i].name, std::to_string(count), deviations[i].what});
    }
    if (rows.size() > 1) text += "\n" + table(rows, "lrl", "  ");
    if (total.overruled != 0) text += fmt::format("\n  The host CPU overruled Unicorn in {} cases.\n", total.overruled);
    for (const FormFailure& failure : report.failures) text += failure_text(failure, report.oracle);
    return text + (report.failures.empty()
                       ? fmt::format("\n  No difference in {} cases.\n", total.cases)
                       : fmt::format("\n  {} of {} forms differ.\n", report.failures.size(), total.forms));
}

void write_json(const std::filesystem::path& path, const std::vector<OracleReport>& reports, u64 seed) {
    Json oracles = Json::array();
    for (const OracleReport& report : reports) oracles.push_back(json_of(report));
    write_report(path, Json::array(), {{"seed", seed}, {"oracles", oracles}});
}

} // namespace podlift::harness::selftest
