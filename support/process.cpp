#include "support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <list>
#include <sstream>
#include <utility>

#include "support/error.hpp"
#include "support/interrupt.hpp"

namespace podlift {
namespace {

constexpr int poll_milliseconds = 100;

// Boost.Process 1.74 would do this worse: it stops a program only by SIGKILL, lets each program inherit the pipes of
// those that run beside it, and gives the same status for exit(9) and SIGKILL.
class Child {
public:
    Child(const Command& command, std::size_t index) : index(index) {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start {}: {}", command[0], std::strerror(errno));
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
        // A compiler starts programs of its own, and a group lets one signal reach them all.
        posix_spawnattr_t attributes;
        posix_spawnattr_init(&attributes);
        if (catches_interrupts()) {
            posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
            posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        }
        std::vector<char*> arguments(command.size() + 1);
        for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
        const int error = posix_spawnp(&pid_, arguments[0], &actions, &attributes, arguments.data(), environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        output = ends[0];
        if (error == 0) return;
        close(output);
        throw Error("cannot start {}: {}", command[0], std::strerror(error));
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() {
        if (pid_ != 0) stop();
        close(output);
    }

    // The program may still tidy up after this: a compiler removes its temporary files.
    void ask_to_stop() const { send(SIGTERM); }

    // Takes the output that is ready. Returns false once the program has ended.
    bool drain() {
        std::array<char, 4096> chunk{};
        const auto count = read(output, chunk.data(), chunk.size());
        if (count > 0) result.output.append(chunk.data(), count);
        if (count > 0 || (count < 0 && errno == EINTR)) return true;
        int status = 0;
        waitpid(std::exchange(pid_, 0), &status, 0);
        result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        return false;
    }

    std::size_t index;
    int output = -1;
    ProgramResult result;

private:
    void send(int signal) const {
        if (pid_ != 0) kill(catches_interrupts() ? -pid_ : pid_, signal);
    }

    // The pipe closes when the program and all that it has started have ended.
    void stop() {
        constexpr int grace_milliseconds = 200;
        ask_to_stop();
        pollfd closing{output, 0, 0};
        poll(&closing, 1, grace_milliseconds);
        send(SIGKILL);
        poll(&closing, 1, grace_milliseconds);
        waitpid(pid_, nullptr, 0);
    }

    pid_t pid_ = 0;
};

std::string quote_word(const std::string& word) {
    constexpr auto plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
    std::string quoted = "'";
    for (const char c : word) {
        if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
            quoted += fmt::format(R"('$'\{:03o}'')", static_cast<int>(c));
        } else {
            quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
        }
    }
    return quoted + "'";
}

} // namespace

void run_programs(const std::vector<Command>& commands, unsigned jobs,
                  const std::function<void(std::size_t, const ProgramResult&)>& finished) {
    soften_interrupts(OnInterrupt::unwind);
    std::list<Child> running;
    for (std::size_t next = 0; next < commands.size() || !running.empty();) {
        if (is_interrupted()) std::ranges::for_each(running, &Child::ask_to_stop);
        throw_if_interrupted();
        for (; next < commands.size() && running.size() < jobs; ++next) running.emplace_back(commands[next], next);
        std::vector<pollfd> outputs;
        for (const Child& child : running) outputs.push_back({child.output, POLLIN, 0});
        poll(outputs.data(), outputs.size(), poll_milliseconds);
        if (is_interrupted()) continue;
        auto child = running.begin();
        for (const pollfd& output : outputs) {
            if (output.revents == 0 || child->drain()) {
                ++child;
            } else {
                finished(child->index, child->result);
                child = running.erase(child);
            }
        }
    }
}

ProgramResult run_program(const Command& command) {
    ProgramResult only;
    run_programs({command}, 1, [&](std::size_t, const ProgramResult& result) { only = result; });
    return only;
}

Command words_of(const char* variable, const char* otherwise) {
    const char* const value = std::getenv(variable);
    std::istringstream text(value == nullptr || *value == '\0' ? otherwise : value);
    return {std::istream_iterator<std::string>(text), {}};
}

std::string quote_command(const Command& command) {
    std::string line;
    for (const std::string& word : command) line += (line.empty() ? "" : " ") + quote_word(word);
    return line;
}

} // namespace podlift
