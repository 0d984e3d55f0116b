#include "harness/report/findings.hpp"

namespace podlift::harness {

Text verdict_text(Verdict verdict) {
    constexpr Tone tones[] = {Tone::good, Tone::bad, Tone::doubtful, Tone::broken, Tone::faint};
    return {name_of(verdict), tones[static_cast<int>(verdict)]};
}

Table table_of(const std::vector<Difference>& differences, const std::string& expected, const std::string& actual) {
    Table sides{"lll", {"", expected, actual}};
    for (const Difference& each : differences) sides.rows.push_back({each.what, each.oracle, each.port});
    return sides;
}

Json json_of(const std::vector<Difference>& differences, const char* expected, const char* actual) {
    Json list = Json::array();
    for (const Difference& each : differences)
        list.push_back({{"what", each.what}, {expected, each.oracle}, {actual, each.port}});
    return list;
}

std::vector<Row> rows_of(const Corrections& corrections) {
    std::vector<Row> rows;
    for (std::size_t i = 0; i < corrections.counts.size(); ++i) {
        if (corrections.counts[i] > 0) rows.push_back({deviations[i].name, corrections.counts[i], deviations[i].what});
    }
    return rows;
}

Json json_of(const Corrections& corrections) {
    Json counts = Json::object();
    for (std::size_t i = 0; i < corrections.counts.size(); ++i) {
        if (corrections.counts[i] > 0) counts[deviations[i].name] = corrections.counts[i];
    }
    return counts;
}

} // namespace podlift::harness
