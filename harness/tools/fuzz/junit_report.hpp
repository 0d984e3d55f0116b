#pragma once

#include "harness/tools/fuzz/text_report.hpp"

namespace podlift::harness {

// A test case for each routine: a mismatch is a failure, and `inconclusive` and `error` are errors.
void write_junit(const std::filesystem::path& path, const std::string& suite_name, const FuzzReport& report,
                 TextStyle style);

} // namespace podlift::harness
