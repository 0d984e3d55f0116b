#pragma once

#include <csignal>
#include <stdexcept>

// Ctrl-C, SIGTERM and a hang-up, which all mean the same.
namespace podlift {

inline constexpr int interrupt_signals[] = {SIGINT, SIGTERM, SIGHUP};
inline constexpr int interrupted_status = 130;

// What the first interruption does, from the most abrupt to the least. A second one always ends the program.
enum class OnInterrupt {
    exit,   // It ends the program at once.
    unwind, // It stops compilers and workers, and `Interrupted` is thrown, so that drafts are removed.
    report, // It stops compilers with an Error. The command watches `is_interrupted`, and reports what it has found.
};

// This is no Error, so it passes the handlers that turn an Error into a verdict.
struct Interrupted : std::runtime_error {
    Interrupted() : std::runtime_error("interrupted") {}
};

// Installs the signal handlers, which start with OnInterrupt::exit.
void catch_interrupts();
bool catches_interrupts();

// Makes an interruption at least this gentle for the rest of the run.
void soften_interrupts(OnInterrupt action);

bool is_interrupted();

// An interruption has come, and the command will not report on it.
bool must_unwind();

// Throws `Interrupted` or Error, as OnInterrupt says, if an interruption has come.
void throw_if_interrupted();

// Holds interruptions back for as long as it lives.
class Uninterrupted {
public:
    Uninterrupted();
    ~Uninterrupted();
    Uninterrupted(const Uninterrupted&) = delete;
    Uninterrupted& operator=(const Uninterrupted&) = delete;

private:
    sigset_t before_{};
};

} // namespace podlift
