#pragma once

#include "harness/tools/fuzz/report.hpp"

namespace podlift::harness {

// Each routine is a test case: a mismatch is a failure, and `inconclusive` and `error` are errors.
void write_junit(const std::filesystem::path& path, const std::string& suite_name, const FuzzReport& report,
                 const Invocation& invocation);

} // namespace podlift::harness
