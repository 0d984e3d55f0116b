#pragma once

#include <chrono>
#include <functional>

#include "runtime/outcome.hpp"

namespace podlift::harness {

// Runs host code that may crash or never end, such as an edited port. If it does either, the call is abandoned
// without unwinding, and the outcome is `crash` with the signal, or `budget` after `limit` of CPU time.
// It makes no system call on the way in or out.
Outcome run_guarded(std::chrono::milliseconds limit, const std::function<void()>& code);

// Starts the innermost guarded call's time limit afresh.
void renew_guard();

} // namespace podlift::harness
