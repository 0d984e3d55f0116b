#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "harness/subject/port/compiler.hpp"
#include "harness/subject/port/preprocessed.hpp"
#include "lifter/emit/port_sources.hpp"

// Compiles a port into a shared library with the host's compiler.
// Objects and libraries are kept by content in $PODLIFT_CACHE, or else in podlift/ under the user's cache folder.
// The content of a file that is not wholly podlift's own text is what the preprocessor makes of it.
namespace podlift::harness {

using Progress = std::function<void(const std::string& activity, u64 done, u64 total)>;

// Each key is the name of a file that is compiled.
using PreprocessedUnits = std::map<std::string, Preprocessed>;

// A port that its user may have edited.
struct UsersFolder {
    std::filesystem::path path;          // absolute
    std::filesystem::path shown_as;      // in messages
    std::set<std::string> as_lifted;     // the files that are podlift's own text
    std::set<std::string> added_sources; // those that its CMakeLists.txt names
    Command flags;                       // those that its CMakeLists.txt adds
};

struct BuildOptions {
    PortBuild build = PortBuild::optimised;
    unsigned jobs = 1;
    std::set<std::string> leave_out;
    const UsersFolder* folder = nullptr; // where the sources were read, unless they were just lifted
    Progress progress;
    lifter::Sources generated;  // more files to compile, which may include the port's
    PreprocessedUnits replaced; // these texts are compiled in the place of the files
    X87Choice x87 = X87Choice::portable;
    std::function<void(const std::string&)> warn;
};

struct HandPorts;

struct BuiltPort {
    PortBuild build = PortBuild::optimised;
    X87Choice x87 = X87Choice::portable;
    std::filesystem::path library;
    std::map<std::string, std::filesystem::path> objects; // by the name of their source; several may share one
    // What the compiler said of each file that it refused, and without which some routines may still run.
    std::map<std::string, std::string> failures;
    std::shared_ptr<const PreprocessedUnits> edited; // those that hold any text of the user's
    std::shared_ptr<const HandPorts> hand_ports;     // if any take the place of its routines
};

// Throws Error if there is no compiler, or the port as a whole does not build.
BuiltPort build_port(const lifter::Sources& sources, const BuildOptions& options);

// All the sources as one text, in which each header stands once, with the macros of that build. Throws Error.
Preprocessed preprocess_together(const lifter::Sources& sources, const BuiltPort& like);

} // namespace podlift::harness
