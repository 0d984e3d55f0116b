#include "support/interrupt.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string_view>

#include "support/error.hpp"

namespace podlift {
namespace {

using Clock = std::chrono::steady_clock;

// `timeout` signals a program and then its group, which must count as one interruption.
constexpr std::chrono::milliseconds same_interruption{250};

bool is_catching = false;
std::atomic<OnInterrupt> on_interrupt = OnInterrupt::exit;
std::atomic<bool> has_come = false;
std::atomic<Clock::time_point> came_at;

void take_signal(int) {
    if (!has_come.exchange(true)) came_at = Clock::now();
    if (on_interrupt != OnInterrupt::exit && Clock::now() - came_at.load() < same_interruption) return;
    constexpr std::string_view message = "podlift: interrupted\n";
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
    _exit(interrupted_status);
}

sigset_t interrupt_set() {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : interrupt_signals) sigaddset(&set, signal);
    return set;
}

} // namespace

void catch_interrupts() {
    struct sigaction action{};
    action.sa_handler = take_signal;
    action.sa_mask = interrupt_set();
    action.sa_flags = SA_RESTART;
    for (const int signal : interrupt_signals) {
        struct sigaction before{};
        sigaction(signal, nullptr, &before);
        const bool is_under_nohup = signal == SIGHUP && before.sa_handler == SIG_IGN;
        if (!is_under_nohup) sigaction(signal, &action, nullptr);
    }
    is_catching = true;
}

bool catches_interrupts() { return is_catching; }

void soften_interrupts(OnInterrupt action) { on_interrupt = std::max(on_interrupt.load(), action); }

bool is_interrupted() { return has_come; }

bool must_unwind() { return has_come && on_interrupt != OnInterrupt::report; }

void throw_if_interrupted() {
    if (must_unwind()) throw Interrupted();
    if (has_come) throw Error("interrupted");
}

Uninterrupted::Uninterrupted() {
    const sigset_t held = interrupt_set();
    sigprocmask(SIG_BLOCK, &held, &before_);
}

Uninterrupted::~Uninterrupted() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

} // namespace podlift
