#include "harness/process/guard.hpp"

#include <csetjmp>

#include "harness/process/signals.hpp"

namespace podlift::harness {
namespace {

struct Guard {
    sigjmp_buf way_out;
    long ticks_allowed = 0;
    volatile long ticks_left = 0;
    Guard* outer = nullptr;
};

Guard* volatile innermost = nullptr;

bool abandon_guarded_call(int signal, const siginfo_t&, ucontext_t&) {
    Guard* const guard = innermost;
    if (guard == nullptr || signal == SIGSYS) return false;
    if (signal == tick_signal) {
        guard->ticks_left = guard->ticks_left - 1;
        if (guard->ticks_left >= 0) return true;
    }
    siglongjmp(guard->way_out, signal);
}

} // namespace

Outcome run_guarded(std::chrono::milliseconds limit, const std::function<void()>& code) {
    claim_signals(Claimant::guard, abandon_guarded_call);
    start_ticks();
    Guard guard;
    guard.ticks_left = guard.ticks_allowed = limit / tick + 1;
    guard.outer = innermost;

    int signal = sigsetjmp(guard.way_out, 0);
    if (signal == 0) {
        innermost = &guard;
        try {
            code();
        } catch (...) {
            signal = SIGABRT; // as it would have ended a program of its own
        }
    }
    innermost = guard.outer;
    if (signal == 0) return {};

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    return signal == tick_signal ? Outcome{Reason::budget} : Outcome{Reason::crash, static_cast<u32>(signal)};
}

GuardPause::GuardPause() : paused_(innermost) { innermost = nullptr; }

GuardPause::~GuardPause() {
    auto* const guard = static_cast<Guard*>(paused_);
    if (guard != nullptr) guard->ticks_left = guard->ticks_allowed;
    innermost = guard;
}

} // namespace podlift::harness
