#pragma once

#include <csignal>
#include <functional>

namespace podlift::harness {

// Calls `task` with each number below `count`, in order, and lets up to `cores` of those calls overlap: while one waits
// for its workers, the others go on. They take turns in this thread, and so share data without locks.
// A task must not wait for workers within a catch block, since the exceptions in flight are the thread's.
// If one throws, no further one starts, and the first exception is thrown again when the rest have ended.
void run_tasks(std::size_t count, unsigned cores, const std::function<void(std::size_t)>& task);

// The rest is for run_workers.
namespace tasks {

// Keeps SIGCHLD pending for as long as it lives.
class ChildSignalsHeld {
public:
    ChildSignalsHeld();
    ~ChildSignalsHeld();
    ChildSignalsHeld(const ChildSignalsHeld&) = delete;
    ChildSignalsHeld& operator=(const ChildSignalsHeld&) = delete;

private:
    sigset_t before_{};
};

// Waits until a child process may have ended, or for a tenth of a second. Their signals must be held.
void wait_for_children();

// A task has one core of its own. It gets more only when there are no longer enough tasks for them all.
bool take_spare_core();
void give_back_core();

// A worker has a copy of its parent's tasks, which must not run there.
void forget();

} // namespace tasks
} // namespace podlift::harness
