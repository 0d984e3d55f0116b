#include "harness/fuzz/port_checks.hpp"

namespace podlift::harness {

void check_users_port(const Subject&, const Routine&, const TestedPort&, const BuiltPort& built,
                      std::span<const CaseRange>, RoutineReport& report) {
    if (built.failures.empty() || report.verdict == Verdict::mismatch || report.verdict == Verdict::error) return;
    report.verdict = Verdict::error;
    report.reasons = {"the port does not compile:\n" + built.failures.begin()->second};
}

} // namespace podlift::harness
