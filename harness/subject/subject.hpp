#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/differences.hpp"
#include "harness/engines/environment.hpp"
#include "lifter/analysis/flag_plan.hpp"
#include "lifter/emit/hand_ports.hpp"
#include "lifter/emit/port_sources.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::harness {

class HandCompiler;
class Snapshot;

// Why a routine cannot be run.
struct Obstacle {
    enum class Kind { skipped, error };
    Kind kind = Kind::skipped;
    std::string reason;
};

// An entry of the manifest, in this binary.
struct ListedRoutine {
    const lifter::RoutineEntry* entry = nullptr;
    std::optional<Address> address; // empty if the binary lacks it
    std::string start_name;         // where its cases start: the routine itself, or the one that `enter_at` names
    Address start = 0;
    std::optional<Obstacle> obstacle;
    bool is_direct = false; // it stands for an entry with `enter_at`, but is called itself

    const std::string& name() const { return entry->name; }
};

// What a command works on: a binary, its manifest, and the routines that were asked for.
// Its program is that of the whole manifest, so that a routine's C++ does not depend on what else is selected.
class Subject {
public:
    // `names` are routines or groups; none means all. Throws Error for an unknown one, or an unfit snapshot.
    Subject(lifter::Manifest manifest, lifter::Image image, const std::vector<std::string>& names,
            const std::optional<std::filesystem::path>& snapshot = std::nullopt);
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;

    const lifter::Manifest& manifest() const { return manifest_; }
    const lifter::Image& image() const { return image_; }
    const std::vector<ListedRoutine>& routines() const { return routines_; }
    const lifter::Program& program() const { return program_; }
    // What its port does about the flags at each instruction.
    const lifter::FlagPlan::Uses& flag_uses() const;
    const Snapshot* snapshot() const { return snapshot_.get(); }
    const lifter::CodeHints& learned() const { return learned_; }

    // Where any routine of the manifest is, selected or not.
    const std::vector<lifter::NamedEntry>& named() const { return named_; }
    std::optional<Address> address_of(std::string_view name) const;

    // Adds to what is known, and follows the control flow again. It saves nothing.
    void learn(const lifter::CodeHints& lessons);

    // What the selected routines reach.
    lifter::Program selected_program() const;
    // The port of the whole manifest, or of such a part of it.
    lifter::Port lift(const lifter::PortOptions& options = {}) const { return lift(program_, options); }
    lifter::Port lift(const lifter::Program& part, lifter::PortOptions options) const;
    // Those that the manifest names: the imports' bodies, and if wanted the routines' hand ports.
    lifter::HandPortFiles hand_port_files(bool includes_routines = true) const;
    // False if the whole manifest is over a limit, and the program is only the selection's.
    bool has_whole_program() const { return has_whole_program_; }

    // Gives the routine as it would be with another entry. That lives as long as the subject does.
    const ListedRoutine& variant_of(const ListedRoutine& routine, lifter::RoutineEntry entry) const;
    // It is called itself, and has no `inputs`. This is null unless the routine has `enter_at`.
    const ListedRoutine* direct_call_of(const ListedRoutine& routine) const;
    // Puts each selected routine's direct call in its place, for a case that was saved from one.
    void select_direct_calls();

    // The entries of the functions that the routine's cases can run. What a stub stands for does not run.
    std::set<Address> functions_run_by(const ListedRoutine& routine) const;

    bool has_x87(const std::set<Address>& functions) const;
    Environment environment_for(const ListedRoutine& routine) const;
    PoppedRegisters popped_registers(const ListedRoutine& routine) const;

    // All that the cases of the routines without an obstacle can reach.
    std::set<Address> runnable_instructions() const;

private:
    ListedRoutine place(const lifter::RoutineEntry& entry) const;
    std::set<Address> entries_of(const std::vector<ListedRoutine>& routines) const;
    void recover();
    void describe_imports();
    void compile_import_bodies();

    lifter::Manifest manifest_;
    lifter::Image image_;
    lifter::CodeHints learned_;
    std::vector<lifter::NamedEntry> named_;
    std::vector<ListedRoutine> routines_, all_routines_;
    mutable std::deque<lifter::RoutineEntry> variant_entries_;
    mutable std::deque<ListedRoutine> variants_;
    std::shared_ptr<Snapshot> snapshot_;
    std::map<Address, lifter::StubEntry> imports_;
    std::shared_ptr<HandCompiler> hand_compiler_;
    ImportBodies import_bodies_;
    bool has_whole_program_ = true;
    lifter::Program program_;
    mutable std::optional<lifter::FlagPlan::Uses> flag_uses_; // It is made when it is first needed.
};

} // namespace podlift::harness
