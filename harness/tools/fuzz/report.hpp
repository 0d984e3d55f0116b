#pragma once

#include "harness/report/json.hpp"
#include "harness/report/report.hpp"
#include "harness/tools/fuzz/fuzz.hpp"
#include "support/process.hpp"

namespace podlift::harness {

// A report needs this much of the command line, so that its paths and commands can be pasted.
struct Invocation {
    std::string command;
    Command bisect_command; // Only --case is missing.
    std::filesystem::path port_folder;
};

Document remarks_on(const RoutineReport& routine, OracleKind oracle, const Invocation& invocation);

// The text has what was learned, the remarks on each routine, and then the table.
Report report_of(const Subject& subject, const FuzzReport& found, const Invocation& invocation);

Json json_of(const RoutineReport& routine, OracleKind oracle);

// Each routine is a test case: a mismatch is a failure, and `inconclusive` and `error` are errors.
void write_junit(const std::filesystem::path& path, const std::string& suite_name, const FuzzReport& report,
                 const Invocation& invocation);

} // namespace podlift::harness
