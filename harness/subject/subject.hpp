#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/differences.hpp"
#include "harness/engine/environment.hpp"
#include "lifter/emit/port_sources.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::harness {

// Why a routine cannot be run.
struct Obstacle {
    enum class Kind { skipped, error };
    Kind kind = Kind::skipped;
    std::string reason;
};

// An entry of the manifest, in this binary.
struct Routine {
    const lifter::RoutineEntry* entry = nullptr;
    std::optional<Address> address; // empty if the binary lacks it
    std::string start_name;         // where its cases start: the routine itself, or the one that `enter_at` names
    Address start = 0;
    std::optional<Obstacle> obstacle;

    const std::string& name() const { return entry->name; }
};

// What a command works on: a binary, its manifest, the routines that were asked for, and the code that they reach.
class Subject {
public:
    // `names` are routines or groups; none means all. Throws Error for an unknown one.
    Subject(lifter::Manifest manifest, lifter::Image image, const std::vector<std::string>& names);
    Subject(const Subject&) = delete;
    Subject& operator=(const Subject&) = delete;

    const lifter::Manifest& manifest() const { return manifest_; }
    const lifter::Image& image() const { return image_; }
    const std::vector<Routine>& routines() const { return routines_; }
    const lifter::Program& program() const { return program_; }
    const lifter::CodeHints& learned() const { return learned_; }

    // Where any routine of the manifest is, selected or not.
    std::optional<Address> address_of(std::string_view name) const;

    // Adds to what is known, and follows the control flow again. It saves nothing.
    void learn(const lifter::CodeHints& lessons);

    lifter::Port lift(const lifter::PortOptions& options = {}) const;

    Environment environment_for(const Routine& routine) const;
    PoppedRegisters popped_registers(const Routine& routine) const;

    // All that the cases of the routines without an obstacle can reach.
    std::set<Address> runnable_instructions() const;

private:
    Routine place(const lifter::RoutineEntry& entry) const;
    void recover();

    lifter::Manifest manifest_;
    lifter::Image image_;
    lifter::CodeHints learned_;
    std::vector<lifter::NamedEntry> named_;
    std::vector<Routine> routines_;
    lifter::Program program_;
};

} // namespace podlift::harness
