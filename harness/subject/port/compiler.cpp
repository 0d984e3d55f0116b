#include "harness/subject/port/compiler.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "support/error.hpp"

namespace podlift::harness {
namespace {

Command operator+(Command first, const Command& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Command flags_of(PortBuild build, X87Choice x87) {
    if (is_quickly_traced(build, x87)) return {"-O0", "-DPODLIFT_TRACE"};
    switch (build) {
    case PortBuild::unchecked: return {"-DPODLIFT_UNCHECKED"};
    case PortBuild::quick: return {"-O0"};
    case PortBuild::traced: return {"-O1", "-DPODLIFT_TRACE"};
    default: return {};
    }
}

bool names_no_file(const std::string& flag) {
    return flag.starts_with("-O") || flag.starts_with("-g") || flag.starts_with("-m") || flag.starts_with("-D") ||
           (flag.starts_with("-f") && flag.find('=') == std::string::npos);
}

} // namespace

bool is_library_file(const std::string& name) { return name.starts_with("runtime/") || name.starts_with("x87/"); }

const Compiler& Compiler::host() {
    static const Compiler compiler;
    return compiler;
}

Compiler::Compiler() : command_(words_of("CXX")), users_flags_(words_of("CXXFLAGS")) {
    if (command_.empty()) command_ = {"c++"};
    try {
        version_ = run_program(command_ + Command{"--version"}).output;
    } catch (const Error& error) {
        throw Error("a C++20 compiler is needed to build the port, but podlift {}; install g++, or name another in CXX",
                    error.what());
    }
}

// Only the routines differ between the builds, so the rest is shared.
Command Compiler::compile(const std::string& name, PortBuild build, X87Choice x87, const Command& arguments) const {
    Command flags{"-std=c++20", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-DPODLIFT_HARNESS", "-w", "-O2"};
    // These are as in the port's CMakeLists.txt.
    flags = flags + Command{"-fno-tree-slp-vectorize", "-DPODLIFT_INSIDE_PORT"};
    if (name.starts_with("routines/")) flags = flags + flags_of(build, x87);
    if (name.starts_with("routines/") && x87 == X87Choice::host) flags.emplace_back("-DPODLIFT_HOST_X87");
    return command_ + flags + users_flags_ + arguments;
}

Command Compiler::link(const Command& arguments) const {
    return command_ + users_flags_ + Command{"-shared"} + arguments;
}

bool Compiler::may_read_other_files() const {
    return !std::ranges::all_of(users_flags_, names_no_file) ||
           !std::all_of(command_.begin() + 1, command_.end(), names_no_file) || !words_of("CPATH").empty() ||
           !words_of("CPLUS_INCLUDE_PATH").empty();
}

} // namespace podlift::harness
