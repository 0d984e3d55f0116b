#pragma once

#include "harness/report/document.hpp"
#include "harness/tools/selftest/selftest.hpp"

namespace podlift::harness::selftest {

// Gives the families' counts, the corrections made to the oracle, and each difference.
Document report_text(const OracleReport& report);

// Writes {"format": 1, "routines": [], "seed": ..., "oracles": [...]}
void write_json(const std::filesystem::path& path, const std::vector<OracleReport>& reports, u64 seed);

} // namespace podlift::harness::selftest
