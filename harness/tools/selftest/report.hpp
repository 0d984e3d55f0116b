#pragma once

#include "harness/tools/selftest/selftest.hpp"

namespace podlift::harness::selftest {

// The families' counts, the corrections made to the oracle, and each difference.
std::string report_text(const OracleReport& report);

// {"format": 1, "routines": [], "seed": ..., "oracles": [...]}
void write_json(const std::filesystem::path& path, const std::vector<OracleReport>& reports, u64 seed);

} // namespace podlift::harness::selftest
