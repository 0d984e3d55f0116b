#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "lifter/emit/port_sources.hpp"

// Compiles a port into a shared library with the host's compiler: $CXX, or else c++, with $CXXFLAGS.
// Objects and libraries are kept by content in $PODLIFT_CACHE, or else in podlift/ under the user's cache folder.
namespace podlift::harness {

enum class PortBuild { optimised, unchecked, traced };

using Progress = std::function<void(const std::string& activity, u64 done, u64 total)>;

struct BuildOptions {
    PortBuild build = PortBuild::optimised;
    unsigned jobs = 1;
    std::set<std::string> leave_out;
    std::filesystem::path shown_as; // the folder that the compiler's messages should name
    Progress progress;
};

struct HandPorts;

struct BuiltPort {
    std::filesystem::path library;
    // What the compiler said of each file under routines/ that it refused. The library lacks their routines.
    std::map<std::string, std::string> failures;
    std::size_t compiled = 0;                    // the files that were not in the cache
    std::shared_ptr<const HandPorts> hand_ports; // if any take the place of its routines
};

// Throws Error if there is no compiler, or the port as a whole does not build.
BuiltPort build_port(const lifter::Sources& sources, const BuildOptions& options);

} // namespace podlift::harness
