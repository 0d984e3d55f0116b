#pragma once

#include <string>

#include "support/process.hpp"

namespace podlift::harness {

// A quick build has the same text as the one that ships, but is not optimised.
enum class PortBuild { optimised, unchecked, quick, traced, quickly_traced };

enum class X87Choice { portable, host };

// Unless it is on the host's x87, a quick build is traced too, so that a mismatch needs no second one.
inline bool is_quickly_traced(PortBuild build, X87Choice x87) {
    return build == PortBuild::quickly_traced || (build == PortBuild::quick && x87 == X87Choice::portable);
}

// Whether a file of a port belongs to runtime/ or x87/, which are the same for every binary.
bool is_library_file(const std::string& name);

// The host's compiler: $CXX, or else c++, with $CXXFLAGS.
class Compiler {
public:
    // Throws Error if there is none.
    static const Compiler& host();

    // The start of a command that compiles or preprocesses this file of a port.
    Command compile(const std::string& name, PortBuild build, X87Choice x87, const Command& arguments = {}) const;
    Command link(const Command& arguments) const;

    const std::string& version() const { return version_; }
    const Command& users_flags() const { return users_flags_; }
    // Whether the environment can make it read files that podlift does not know of.
    bool may_read_other_files() const;

private:
    Compiler();

    Command command_;
    Command users_flags_;
    std::string version_;
};

} // namespace podlift::harness
