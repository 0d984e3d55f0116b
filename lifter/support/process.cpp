#include "lifter/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <list>

#include "lifter/support/error.hpp"

namespace podlift {
namespace {

class Child {
public:
    Child(const Command& command, std::size_t index) : index(index) {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot start {}: {}", command[0], std::strerror(errno));
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
        std::vector<char*> arguments(command.size() + 1);
        for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
        const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        close(ends[1]);
        output = ends[0];
        if (error == 0) return;
        close(output);
        throw Error("cannot start {}: {}", command[0], std::strerror(error));
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { close(output); }

    // Takes the output that is ready. False once the program has ended.
    bool drain() {
        std::array<char, 4096> chunk{};
        const auto count = read(output, chunk.data(), chunk.size());
        if (count > 0) result.output.append(chunk.data(), count);
        if (count > 0 || (count < 0 && errno == EINTR)) return true;
        int status = 0;
        waitpid(pid_, &status, 0);
        result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        return false;
    }

    std::size_t index;
    int output = -1;
    ProgramResult result;

private:
    pid_t pid_ = 0;
};

std::string quote_word(const std::string& word) {
    constexpr auto plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@";
    if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    return quoted + "'";
}

} // namespace

void run_programs(const std::vector<Command>& commands, unsigned jobs,
                  const std::function<void(std::size_t, const ProgramResult&)>& finished) {
    std::list<Child> running;
    for (std::size_t next = 0; next < commands.size() || !running.empty();) {
        for (; next < commands.size() && running.size() < jobs; ++next) running.emplace_back(commands[next], next);
        std::vector<pollfd> outputs;
        for (const Child& child : running) outputs.push_back({child.output, POLLIN, 0});
        poll(outputs.data(), outputs.size(), -1);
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

std::string quote_command(const Command& command) {
    std::string line;
    for (const std::string& word : command) line += (line.empty() ? "" : " ") + quote_word(word);
    return line;
}

} // namespace podlift
