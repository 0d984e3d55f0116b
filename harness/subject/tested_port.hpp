#pragma once

#include "harness/port/build.hpp"
#include "harness/port/lifted_engine.hpp"
#include "harness/port/source_index.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

struct PortChoice {
    std::optional<std::filesystem::path> folder; // the user's sources; without it, those that `lift` would write
    unsigned jobs = 1;
    Progress progress;
    bool uses_hand_ports = false;
    std::vector<std::filesystem::path> hand_files; // these come before the entries' own
};

// The sources that a command tests.
class TestedPort {
public:
    // Throws Error if the folder holds no port.
    TestedPort(const Subject& subject, PortChoice choice);

    // Compiles the files that the subject's cases can reach; or only those that hold some of `instructions`.
    BuiltPort build(PortBuild build) const;
    BuiltPort build(PortBuild build, const std::set<Address>& instructions) const;

    const SourceIndex& index() const { return index_; }
    bool is_the_users() const { return choice_.folder.has_value(); }

private:
    BuiltPort build_without(PortBuild build, std::set<std::string> files) const;

    const Subject& subject_;
    PortChoice choice_;
    lifter::Sources sources_;
    SourceIndex index_;
    mutable std::shared_ptr<const HandPorts> hand_ports_; // built when first needed
};

// Throws Error, with what the compiler said if that is why, unless the port has the routine.
void bind_routine(LiftedEngine& engine, const BuiltPort& port, const Routine& routine);

} // namespace podlift::harness
