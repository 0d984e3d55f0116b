#pragma once

#include "harness/engines/port/lifted_engine.hpp"
#include "harness/subject/port/build.hpp"
#include "harness/subject/port/cache.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

// A user's function that takes the place of a routine.
struct HandPort {
    const lifter::RoutineEntry* entry = nullptr;
    Address address = 0;
    std::filesystem::path library;
    std::string problem;              // why it cannot be used
    std::set<std::string> reached_by; // the routines whose cases can come to it
};

struct HandPorts {
    const lifter::Manifest& manifest;
    std::vector<HandPort> list;
    std::unique_ptr<Drafts> folder; // holds what was compiled
};

// The hand ports that the subject's cases can reach: those in `files`, and then those that the entries name.
// Sources are compiled each time, since they may include any file. Throws Error if one of `files` is of no use.
std::shared_ptr<const HandPorts> build_hand_ports(const Subject& subject,
                                                  const std::vector<std::filesystem::path>& files);

std::vector<const HandPort*> hand_ports_of(const BuiltPort& port, const Routine& routine);

// Puts those that the routine's cases reach into the engine. Throws Error if one cannot be used.
void install_hand_ports(LiftedEngine& engine, const BuiltPort& port, const Routine& routine);

// That it ran, and what was not compared.
std::string hand_port_remark(const lifter::RoutineEntry& entry);

std::string hand_port_symbol(const std::string& routine);

// The function's address, or null. The library stays loaded, so call it inside a worker. Throws Error.
void* find_hand_port(const std::filesystem::path& library, const std::string& routine);

} // namespace podlift::harness
