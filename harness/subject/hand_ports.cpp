#include "harness/subject/hand_ports.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "harness/engines/port/hand_runner.hpp"
#include "harness/process/pool.hpp"
#include "runtime/hand_port.h"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

void append(Command& command, const Command& words) { command.insert(command.end(), words.begin(), words.end()); }

Command words_of(const char* variable, const char* otherwise = "") {
    const char* const value = std::getenv(variable);
    std::istringstream text(value == nullptr || *value == '\0' ? otherwise : value);
    return {std::istream_iterator<std::string>(text), {}};
}

Command compiler_for(const fs::path& source) {
    const fs::path kind = source.extension();
    if (kind == ".rs") {
        Command command{"env", "PODLIFT_HAND_PORT=" + (data_dir() / "runtime/hand_port.rs").string()};
        append(command, words_of("RUSTC", "rustc"));
        append(command, {"--edition=2021", "--crate-type=cdylib", "--crate-name=hand_port", "-O", "-Cpanic=abort"});
        append(command, words_of("RUSTFLAGS"));
        return command;
    }
    const bool is_c = kind == ".c";
    if (!is_c && kind != ".cpp" && kind != ".cc" && kind != ".cxx")
        throw Error("{}: a hand port must be a .c, .cpp, .cc, .cxx, .rs or .so file", source.string());
    Command command = is_c ? words_of("CC", "cc") : words_of("CXX", "c++");
    append(command,
           {is_c ? "-std=gnu17" : "-std=c++20", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-I", data_dir()});
    append(command, words_of(is_c ? "CFLAGS" : "CXXFLAGS"));
    return command;
}

std::string first_lines(const std::string& output) {
    std::istringstream lines(output);
    std::string kept, line;
    for (int count = 0; count < 12 && std::getline(lines, line); ++count) kept += "\n" + line.substr(0, 300);
    return kept;
}

// What a file gave: a library and the manifest's routines in it, or a problem.
struct Built {
    fs::path library;
    std::set<std::string> routines;
    std::string problem;
};

class Builder {
public:
    explicit Builder(HandPorts& ports) : ports_(ports) {}

    const Built& build(const fs::path& file) {
        const auto [place, is_new] = built_.try_emplace(file);
        Built& built = place->second;
        try {
            if (is_new) built.routines = routines_in(file, built.library = library_of(file));
        } catch (const Error& error) {
            built.problem = error.what();
        }
        return built;
    }

private:
    fs::path library_of(const fs::path& file) {
        if (!fs::is_regular_file(file)) throw Error("{}: there is no such hand port", file.string());
        if (file.extension() == ".so") return fs::absolute(file);
        if (!ports_.folder) ports_.folder = std::make_unique<Drafts>(Cache());
        const fs::path library = ports_.folder->path() / fmt::format("hand{}.so", built_.size());
        Command command = compiler_for(file);
        append(command, {fs::absolute(file), "-o", library, "-lm"});
        if (const ProgramResult result = run_program(command); result.status != 0)
            throw Error("{} does not compile:{}", file.string(), first_lines(result.output));
        return library;
    }

    // Loading a library runs its code.
    std::set<std::string> routines_in(const fs::path& file, const fs::path& library) const {
        try {
            return in_worker([&] {
                std::set<std::string> found;
                for (const lifter::RoutineEntry& entry : ports_.manifest.routines) {
                    if (find_hand_port(library, entry.name) != nullptr) found.insert(entry.name);
                }
                return found;
            });
        } catch (const Error& error) {
            throw Error("{}: {}", file.string(), error.what());
        }
    }

    HandPorts& ports_;
    std::map<fs::path, Built> built_;
};

} // namespace

std::shared_ptr<const HandPorts> build_hand_ports(const Subject& subject, const std::vector<fs::path>& files) {
    auto ports = std::make_shared<HandPorts>(subject.manifest());
    Builder builder(*ports);
    std::map<std::string, fs::path> chosen;
    for (const fs::path& file : files) {
        const Built& built = builder.build(file);
        if (!built.problem.empty()) throw Error("{}", built.problem);
        if (built.routines.empty()) {
            throw Error("{} has no function {}NAME for a routine of {}", file.string(), PODLIFT_HAND_PORT_PREFIX,
                        subject.manifest().path.string());
        }
        for (const std::string& name : built.routines) chosen[name] = file;
    }
    for (const lifter::RoutineEntry& entry : subject.manifest().routines) {
        if (entry.hand_port) chosen.emplace(entry.name, *entry.hand_port);
    }
    for (const auto& [name, file] : chosen) {
        HandPort port{subject.manifest().find(name), subject.address_of(name).value_or(0)};
        for (const Routine& routine : subject.routines()) {
            if (!routine.obstacle && subject.functions_run_by(routine).contains(port.address))
                port.reached_by.insert(routine.name());
        }
        if (port.reached_by.empty()) continue;
        const Built& built = builder.build(file);
        port.library = built.library;
        port.problem = built.problem;
        if (built.problem.empty() && !built.routines.contains(name))
            port.problem = fmt::format("{} has no function {}", file.string(), hand_port_symbol(name));
        ports->list.push_back(std::move(port));
    }
    return ports;
}

std::vector<const HandPort*> hand_ports_of(const BuiltPort& port, const Routine& routine) {
    std::vector<const HandPort*> found;
    if (!port.hand_ports) return found;
    for (const HandPort& each : port.hand_ports->list) {
        if (each.reached_by.contains(routine.name())) found.push_back(&each);
    }
    return found;
}

void install_hand_ports(LiftedEngine& engine, const BuiltPort& port, const Routine& routine) {
    for (const HandPort* each : hand_ports_of(port, routine)) {
        if (!each->problem.empty()) throw Error("{}", each->problem);
        if (!engine.hand_runner) engine.hand_runner = std::make_shared<HandRunner>(engine, port.hand_ports->manifest);
        engine.hand_runner->add(reinterpret_cast<HandFunction>(find_hand_port(each->library, each->entry->name)),
                                *each->entry);
    }
}

std::string hand_port_remark(const lifter::RoutineEntry& entry) {
    return fmt::format("the hand port of {} ran; not compared: the dead stack{}{}", entry.name,
                       entry.scratch.names.empty() ? "" : ", ", fmt::join(entry.scratch.names, ", "));
}

std::string hand_port_symbol(const std::string& routine) {
    std::string symbol = PODLIFT_HAND_PORT_PREFIX + routine;
    std::ranges::replace_if(symbol, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return symbol;
}

void* find_hand_port(const fs::path& library, const std::string& routine) {
    void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw Error("it cannot be loaded: {}", dlerror());
    return dlsym(handle, hand_port_symbol(routine).c_str());
}

} // namespace podlift::harness
