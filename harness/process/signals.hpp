#pragma once

#include <ucontext.h>

#include <chrono>
#include <csignal>

// One handler takes every signal that running a guest can cause, and offers it to those who may have expected it.
namespace podlift::harness {

// A signal is offered to the claimants in this order.
enum class Claimant { space, native_guest, guard, confinement };

// True if the signal has been dealt with.
using SignalClaim = bool (*)(int signal, const siginfo_t& info, ucontext_t& context);

void claim_signals(Claimant claimant, SignalClaim claim);

using SignalHandler = void (*)(int, siginfo_t*, void*);

void dispatch_signal(int signal, siginfo_t* info, void* context);

// Puts `entry`, which must call dispatch_signal, in its place.
void route_signals_through(SignalHandler entry);

// Once started, this signal comes after every `tick` of the process's CPU time.
inline constexpr int tick_signal = SIGVTALRM;
inline constexpr std::chrono::milliseconds tick{50};
void start_ticks();

} // namespace podlift::harness
