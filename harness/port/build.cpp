#include "harness/port/build.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "harness/port/cache.hpp"
#include "lifter/support/error.hpp"
#include "lifter/support/files.hpp"
#include "lifter/support/process.hpp"
#include "lifter/support/sha256.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

Command words_of(const char* variable) {
    const char* const value = std::getenv(variable);
    std::istringstream text(value == nullptr ? "" : value);
    return {std::istream_iterator<std::string>(text), {}};
}

Command operator+(Command first, const Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

struct Compiler {
    Compiler() : command(words_of("CXX")) {
        if (command.empty()) command = {"c++"};
        try {
            version = run_program(command + Command{"--version"}).output;
        } catch (const Error& error) {
            throw Error(
                "a C++20 compiler is needed to build the port, but podlift {}; install g++, or name another in CXX",
                error.what());
        }
    }

    Command command;
    std::string version;
};

bool is_library_file(const std::string& name) { return name.starts_with("runtime/") || name.starts_with("x87/"); }

// Only the routines differ between the builds, so the rest is shared.
Command flags_for(const std::string& name, PortBuild build) {
    Command flags{"-std=c++20", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-DPODLIFT_HARNESS", "-w", "-O2"};
    flags.emplace_back("-fno-tree-slp-vectorize"); // as in the port's CMakeLists.txt
    if (name.starts_with("routines/") && build == PortBuild::traced) flags = flags + Command{"-O1", "-DPODLIFT_TRACE"};
    if (name.starts_with("routines/") && build == PortBuild::unchecked) flags.emplace_back("-DPODLIFT_UNCHECKED");
    return flags + words_of("CXXFLAGS");
}

// From the first error on, and no more than fits on a screen.
std::string excerpt(std::string output, const fs::path& drafts, const fs::path& shown_as) {
    boost::replace_all(output, drafts.string() + "/", shown_as.empty() ? "" : (shown_as / "").string());
    if (const auto error = output.find("error"); error != std::string::npos)
        output.erase(0, output.rfind('\n', error) + 1);
    std::istringstream lines(output);
    std::string kept, line;
    for (int count = 0; count < 6 && std::getline(lines, line); ++count)
        kept += (count == 0 ? "" : "\n") + line.substr(0, 300);
    return kept;
}

struct Unit {
    std::string name;
    fs::path object;
};

std::vector<Unit> units_of(const lifter::Sources& sources, const Compiler& compiler, const Cache& cache,
                           const BuildOptions& options) {
    std::string library_headers, port_headers;
    for (const auto& [name, text] : sources) {
        if (!name.ends_with(".cpp")) (is_library_file(name) ? library_headers : port_headers) += name + sha256(text);
    }
    std::vector<Unit> units;
    for (const auto& [name, text] : sources) {
        if (!name.ends_with(".cpp") || options.leave_out.contains(name) || name == "runtime/process.cpp") continue;
        const std::string recipe = quote_command(compiler.command + flags_for(name, options.build)) + compiler.version +
                                   library_headers + (is_library_file(name) ? "" : port_headers) + name + text;
        units.push_back({name, cache.path_of(sha256(recipe) + ".o")});
    }
    return units;
}

} // namespace

BuiltPort build_port(const lifter::Sources& sources, const BuildOptions& options) {
    static const Compiler compiler;
    const Cache cache;
    std::vector<Unit> units = units_of(sources, compiler, cache, options), missing;
    std::ranges::copy_if(units, std::back_inserter(missing), [&](const Unit& unit) { return !cache.has(unit.object); });
    // The longest first, so that the last ones to finish are short.
    std::ranges::stable_sort(missing, std::greater(), [&](const Unit& unit) { return sources.at(unit.name).size(); });

    const Drafts drafts(cache);
    if (!missing.empty()) {
        for (const auto& [name, text] : sources) write_file(drafts.path() / name, text);
    }
    std::vector<Command> commands;
    for (const Unit& unit : missing) {
        commands.push_back(
            compiler.command + flags_for(unit.name, options.build) +
            Command{"-I", drafts.path(), "-c", drafts.path() / unit.name, "-o", drafts.draft_of(unit.object)});
    }
    BuiltPort port;
    const auto show_progress = [&] {
        if (options.progress) options.progress("compiling the port", port.compiled, missing.size());
    };
    show_progress();
    run_programs(commands, options.jobs, [&](std::size_t index, const ProgramResult& result) {
        if (result.status == 0) drafts.publish(missing[index].object);
        if (result.status != 0)
            port.failures[missing[index].name] = excerpt(result.output, drafts.path(), options.shown_as);
        ++port.compiled;
        show_progress();
    });
    for (const auto& [name, message] : port.failures) {
        if (!name.starts_with("routines/")) throw Error("the port does not compile:\n{}", message);
    }

    Command link = compiler.command + words_of("CXXFLAGS") + Command{"-shared"};
    for (const Unit& unit : units) {
        if (!port.failures.contains(unit.name)) link.push_back(unit.object);
    }
    port.library = cache.path_of(sha256(quote_command(link)) + ".so");
    if (!cache.has(port.library)) {
        const ProgramResult result = run_program(link + Command{"-o", drafts.draft_of(port.library)});
        if (result.status != 0)
            throw Error("the port does not link:\n{}", excerpt(result.output, drafts.path(), options.shown_as));
        drafts.publish(port.library);
        cache.drop_unused();
    }
    return port;
}

} // namespace podlift::harness
