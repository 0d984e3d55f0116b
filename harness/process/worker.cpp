#include "harness/process/worker.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>

#include "harness/process/tasks.hpp"
#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace podlift::harness {
namespace {

// Guest calls nest on the host's stack.
constexpr std::size_t stack_size = std::size_t{1} << 30;

// A confined worker has no files, so it answers in memory. Pages that it does not use cost nothing.
struct Answer {
    Answer() {} // NOLINT(modernize-use-equals-default): the default one would touch every page

    WorkerExit::Kind kind = WorkerExit::Kind::died;
    std::size_t size = 0;
    char text[std::size_t{256} << 20];

    void give(WorkerExit::Kind how, std::string_view words) {
        if (words.size() > sizeof text) throw Error("a worker's answer is over {} MiB", sizeof text >> 20);
        size = words.copy(text, words.size());
        kind = how;
    }
};

[[noreturn]] void work(const std::function<std::string(unsigned)>& job, unsigned number, Answer& answer) {
    namespace context = boost::context;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    tasks::forget();
    // The parent decides what an interruption means.
    for (const int signal : interrupt_signals) std::signal(signal, SIG_IGN);
    const auto run = [&](context::fiber&& caller) {
        try {
            answer.give(WorkerExit::Kind::answered, job(number));
        } catch (const std::exception& error) {
            answer.give(WorkerExit::Kind::failed, error.what());
        }
        return std::move(caller);
    };
    context::fiber(std::allocator_arg, context::protected_fixedsize_stack(stack_size), run).resume();
    std::fflush(nullptr); // an edited port may have printed
    _exit(0);
}

WorkerExit exit_of(const Answer& answer, int status) {
    if (answer.kind != WorkerExit::Kind::died) return {answer.kind, {answer.text, answer.size}};
    return {answer.kind, WIFSIGNALED(status)
                             ? fmt::format("signal {}, {}", WTERMSIG(status), strsignal(WTERMSIG(status)))
                             : fmt::format("exit status {}", WEXITSTATUS(status))};
}

} // namespace

std::vector<WorkerExit> run_workers(unsigned count, const std::function<std::string(unsigned)>& job,
                                    const std::function<void()>& tick) {
    const tasks::ChildSignalsHeld held;
    std::deque<Shared<Answer>> answers;
    std::vector<WorkerExit> exits;
    std::map<unsigned, pid_t> running;
    const auto start = [&] {
        const auto number = static_cast<unsigned>(exits.size());
        Answer& answer = *answers.emplace_back();
        exits.emplace_back();
        std::fflush(nullptr);
        const pid_t child = fork();
        if (child == 0) work(job, number, answer);
        if (child < 0) exits.back().text = fmt::format("it could not be started: {}", std::strerror(errno));
        if (child > 0) running[number] = child;
    };
    // Once a worker has ended there is nothing left to share out.
    const auto may_start_another = [&] {
        return exits.size() < count && running.size() == exits.size() && tasks::take_spare_core();
    };
    for (start(); !running.empty();) {
        while (may_start_another()) start();
        tasks::wait_for_children();
        std::erase_if(running, [&](const auto& child) {
            const auto& [number, pid] = child;
            if (must_unwind()) kill(pid, SIGKILL);
            int status = 0;
            if (waitpid(pid, &status, WNOHANG) == 0) return false;
            exits[number] = exit_of(*answers[number], status);
            return true;
        });
        if (tick) tick();
    }
    for (std::size_t extra = 1; extra < exits.size(); ++extra) tasks::give_back_core();
    if (must_unwind()) throw Interrupted();
    return exits;
}

} // namespace podlift::harness
