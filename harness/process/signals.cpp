#include "harness/process/signals.hpp"

#include <pthread.h>
#include <sys/time.h>

#include <array>

namespace podlift::harness {
namespace {

constexpr int guest_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, tick_signal};

std::array<SignalClaim, 4> claims;
bool is_routed = false;
bool is_ticking = false;

} // namespace

void dispatch_signal(int signal, siginfo_t* info, void* context) {
    for (const SignalClaim claim : claims) {
        if (claim != nullptr && claim(signal, *info, *static_cast<ucontext_t*>(context))) return;
    }
    if (signal == tick_signal) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void route_signals_through(SignalHandler entry) {
    // The guest's stack is no place for a handler, and a port may have overflowed the host's.
    static std::array<char, 1 << 18> memory;
    const stack_t stack{memory.data(), 0, memory.size()};
    sigaltstack(&stack, nullptr);

    struct sigaction action{};
    action.sa_sigaction = entry;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaddset(&action.sa_mask, tick_signal);
    for (const int signal : guest_signals) sigaction(signal, &action, nullptr);
    is_routed = true;
}

void claim_signals(Claimant claimant, SignalClaim claim) {
    claims.at(static_cast<std::size_t>(claimant)) = claim;
    if (!is_routed) route_signals_through(dispatch_signal);
}

void start_ticks() {
    if (is_ticking) return;
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { is_ticking = false; });
    const timeval interval{0, std::chrono::microseconds(tick).count()};
    const itimerval timer{interval, interval};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
    is_ticking = true;
}

} // namespace podlift::harness
