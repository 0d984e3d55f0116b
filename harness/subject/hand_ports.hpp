#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/subject/hand_compiler.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// A user's function that takes the place of a routine.
struct HandPort {
    const lifter::RoutineEntry* entry = nullptr;
    Address address = 0;
    HandCode code;
    bool is_shipped = false;          // the user's folder calls it; otherwise the harness puts it in
    std::set<std::string> reached_by; // the routines whose cases can come to it
};

struct HandPorts {
    // Those that the subject's cases can reach. `built` must hold all of the folder's routines.
    // Throws Error if one of the choice's files is of no use.
    HandPorts(const Subject& subject, const PortChoice& choice, const BuiltPort& built, bool has_checkpoints = false);

    const lifter::Manifest& manifest;
    std::vector<HandPort> list;

    // The rest is for a folder.
    std::optional<ImportBodies> import_bodies;
    std::map<std::string, std::string> failures; // what would stop its build, by symbol
    std::set<Address> left_out;                  // the routines whose hand ports it calls, but the choice does not

private:
    void add(const Subject& subject, const lifter::RoutineEntry& entry, const std::filesystem::path& file,
             const std::string& symbol, bool is_shipped);
    void add_given(const Subject& subject, const std::vector<std::filesystem::path>& files);
    void add_shipped(const Subject& subject, const PortChoice& choice, const BuiltPort& built);

    HandCompiler compiler_;
};

std::vector<const HandPort*> hand_ports_of(const BuiltPort& port, const ListedRoutine& routine);

// Puts those that the routine's cases reach into the engine. Throws Error if one cannot be used.
void install_hand_ports(LiftedEngine& engine, const BuiltPort& port, const ListedRoutine& routine);

// That it ran, and what was not compared.
std::string hand_port_remark(const lifter::RoutineEntry& entry);

} // namespace podlift::harness
