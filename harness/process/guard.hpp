#pragma once

#include <chrono>
#include <functional>

#include "runtime/outcome.hpp"

namespace podlift::harness {

// Runs host code that may crash or never end, such as an edited port. If it does either, the call is abandoned
// without unwinding, and the outcome is `crash` with the signal, or `budget` after `limit` of CPU time.
// It makes no system call on the way in or out.
Outcome run_guarded(std::chrono::milliseconds limit, const std::function<void()>& code);

// Lifts the guard for as long as it lives, and then starts the time limit afresh.
class GuardPause {
public:
    GuardPause();
    ~GuardPause();
    GuardPause(const GuardPause&) = delete;
    GuardPause& operator=(const GuardPause&) = delete;

private:
    void* paused_;
};

} // namespace podlift::harness
