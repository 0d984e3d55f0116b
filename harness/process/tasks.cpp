#include "harness/process/tasks.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cassert>
#include <list>

namespace podlift::harness {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_size = std::size_t{64} << 20;

struct Scheduler {
    context::fiber* way_back = nullptr; // from the task that is running
    long spare_cores = 0;
    bool has_work_waiting = true;
};

Scheduler* scheduler = nullptr;

sigset_t child_signal() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return signals;
}

void sleep_until_a_child_ends() {
    const sigset_t child_ended = child_signal();
    const timespec pause{0, 100'000'000};
    sigtimedwait(&child_ended, nullptr, &pause);
}

} // namespace

void run_tasks(std::size_t count, unsigned cores, const std::function<void(std::size_t)>& task) {
    assert(scheduler == nullptr);
    const tasks::ChildSignalsHeld held;
    Scheduler own{.spare_cores = cores};
    scheduler = &own;
    std::exception_ptr thrown;
    std::list<context::fiber> running;
    const auto start = [&](std::size_t number) {
        --own.spare_cores;
        running.emplace_back(std::allocator_arg, context::protected_fixedsize_stack(stack_size),
                             [&, number](context::fiber&& back) {
                                 own.way_back = &back;
                                 try {
                                     task(number);
                                 } catch (const std::exception&) {
                                     if (!thrown) thrown = std::current_exception();
                                 }
                                 ++own.spare_cores;
                                 return std::move(back);
                             });
    };
    for (std::size_t next = 0; own.has_work_waiting || !running.empty();) {
        while (next < count && !thrown && own.spare_cores > 0) start(next++);
        own.has_work_waiting = next < count && !thrown;
        for (context::fiber& each : running) each = std::move(each).resume();
        if (running.remove_if([](const context::fiber& each) { return !each; }) == 0 && !running.empty())
            sleep_until_a_child_ends();
    }
    scheduler = nullptr;
    if (thrown) std::rethrow_exception(thrown);
}

tasks::ChildSignalsHeld::ChildSignalsHeld() {
    const sigset_t child_ended = child_signal();
    sigprocmask(SIG_BLOCK, &child_ended, &before_);
}

tasks::ChildSignalsHeld::~ChildSignalsHeld() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

void tasks::wait_for_children() {
    if (scheduler == nullptr) return sleep_until_a_child_ends();
    assert(!std::current_exception());
    context::fiber* const back = scheduler->way_back;
    *back = std::move(*back).resume();
    scheduler->way_back = back;
}

bool tasks::take_spare_core() {
    if (scheduler == nullptr) return true;
    if (scheduler->has_work_waiting || scheduler->spare_cores <= 0) return false;
    --scheduler->spare_cores;
    return true;
}

void tasks::give_back_core() {
    if (scheduler != nullptr) ++scheduler->spare_cores;
}

void tasks::forget() { scheduler = nullptr; }

} // namespace podlift::harness
