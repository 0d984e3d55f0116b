#pragma once

#include <string>

#include "support/process.hpp"

namespace podlift::harness {

enum class PortBuild { optimised, unchecked, traced };

// Whether a file of a port belongs to runtime/ or x87/, which are the same for every binary.
bool is_library_file(const std::string& name);

// The host's compiler: $CXX, or else c++, with $CXXFLAGS.
class Compiler {
public:
    // Throws Error if there is none.
    static const Compiler& host();

    // The start of a command that compiles or preprocesses this file of a port.
    Command compile(const std::string& name, PortBuild build, const Command& arguments = {}) const;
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
