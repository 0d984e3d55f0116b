#pragma once

#include "harness/engines/port/lifted_engine.hpp"
#include "harness/subject/port/build.hpp"
#include "harness/subject/port/source_index.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

class UsersPort;
namespace edits {
class Edits;
}

struct PortChoice {
    std::optional<std::filesystem::path> folder; // the user's sources; without it, those that `lift` would write
    unsigned jobs = 1;
    Progress progress;
    bool uses_hand_ports = false; // A folder has its own, and not the manifest's. Imports have their bodies either way.
    std::vector<std::filesystem::path> hand_files; // these come before the entries' own, or the folder's
    X87Choice x87 = X87Choice::portable;
    std::function<void(const std::string&)> warn;
    std::optional<u16> further_control_word; // A port that is lifted now is made fast under it too.
};

// The sources that a command tests.
class TestedPort {
public:
    // Throws Error if the folder holds no port.
    TestedPort(const Subject& subject, PortChoice choice);

    // Compiles the files that the subject's cases can reach; or only those that hold some of `instructions`.
    BuiltPort build(PortBuild build) const;
    BuiltPort build(PortBuild build, const std::set<Address>& instructions) const;

    // The same build, whose hand ports report their checkpoints.
    BuiltPort with_checkpoints(BuiltPort built) const;

    // A traced build for a case of so many steps. For a short one, compiling takes longer than running.
    // It is `tested` itself if that will do.
    BuiltPort traced_for(const BuiltPort& tested, const std::set<Address>& instructions, u64 steps) const;

    // These are the hashes of the text of its functions, if it was lifted now.
    const std::map<Address, std::size_t>& text_hashes() const { return lifted_.text_hashes; }

    const SourceIndex& index() const { return index_; }
    bool is_the_users() const { return choice_.folder.has_value(); }
    unsigned jobs() const { return choice_.jobs; }

    // These are only for the user's port. `built` is its optimised build. They throw Error.
    const UsersPort& users() const { return *users_; }
    const edits::Edits& edits(const BuiltPort& built) const;
    // A copy with a probe before each changed statement, or null if that does not compile.
    const BuiltPort* probed(const BuiltPort& built) const;

private:
    const lifter::Sources& sources() const;
    BuildOptions options_for(PortBuild build, std::set<std::string> leave_out) const;
    BuiltPort build_with(const BuildOptions& options) const;

    const Subject& subject_;
    PortChoice choice_;
    std::shared_ptr<const UsersPort> users_;
    lifter::Port lifted_; // empty if the port is the user's
    SourceIndex index_;

    // These are made when they are first needed.
    mutable std::shared_ptr<const HandPorts> hand_ports_;
    mutable std::shared_ptr<const edits::Edits> edits_;
    mutable std::optional<BuiltPort> probed_; // without a library if it does not compile
};

// Throws Error, with what the compiler said if that is why, unless the port has the routine.
void bind_routine(LiftedEngine& engine, const BuiltPort& port, const ListedRoutine& routine);

} // namespace podlift::harness
