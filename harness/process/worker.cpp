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
    sigset_t child_ended, before;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_ended, &before);
    std::fflush(nullptr);

    const std::vector<Shared<Answer>> answers(count);
    std::vector<WorkerExit> exits(count);
    std::vector<pid_t> running(count);
    for (unsigned number = 0; number < count; ++number) {
        running[number] = fork();
        if (running[number] == 0) work(job, number, *answers[number]);
        if (running[number] < 0) exits[number].text = fmt::format("it could not be started: {}", std::strerror(errno));
    }
    while (std::ranges::any_of(running, [](pid_t pid) { return pid > 0; })) {
        const timespec pause{0, 100'000'000};
        sigtimedwait(&child_ended, nullptr, &pause);
        for (unsigned number = 0; number < count; ++number) {
            if (running[number] > 0 && must_unwind()) kill(running[number], SIGKILL);
            int status = 0;
            if (running[number] <= 0 || waitpid(running[number], &status, WNOHANG) == 0) continue;
            running[number] = 0;
            exits[number] = exit_of(*answers[number], status);
        }
        if (tick) tick();
    }
    sigprocmask(SIG_SETMASK, &before, nullptr);
    if (must_unwind()) throw Interrupted();
    return exits;
}

} // namespace podlift::harness
