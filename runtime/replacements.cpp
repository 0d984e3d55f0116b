// The part of Machine that runs the user's code in place of routines: shipped hand ports, and the host's functions.

#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/hand_call.hpp"
#include "runtime/machine.hpp"
#include "runtime/port_interface.hpp"

#ifdef PODLIFT_HARNESS
extern "C" {
[[gnu::visibility("default")]] PodliftHandPortHook podlift_hand_port_hook{};
}
#endif

namespace podlift {
namespace {

void end_run_unless_returned(const Outcome& outcome) {
    if (!outcome.returned()) stop(outcome.reason, outcome.detail);
}

} // namespace

class Machine::HandSurroundings final : public Surroundings {
public:
    explicit HandSurroundings(Machine& machine) : machine_(machine), tables_(machine.memory.tables()) {}

    Outcome check_load(Address address, u32 size) override {
        return tables_.allows(address, size, access::read) ? Outcome{} : Outcome{Reason::memory, address};
    }

    Outcome check_store(Address address, u32 size) override {
        if (!tables_.allows(address, size, access::write)) return {Reason::memory, address};
        return tables_.holds_lifted_code(address, size) ? Outcome{Reason::code_write, address} : Outcome{};
    }

    // Memory::host would count the code as exposed, and make every later call compare it. These bytes are checked.
    u8* host(Address address) override { return reinterpret_cast<u8*>(&tables_ + 1) + address; }

    Outcome call(const char* name, Cpu& cpu) override {
        const RoutineInfo* const callee = machine_.routine_named(name);
        if (callee == nullptr) return {Reason::unknown_target};
        cpu.eip = callee->address;
        return machine_.run(callee->code);
    }

private:
    Machine& machine_;
    PageTables& tables_;
};

struct Machine::Replacements {
    struct Body {
        HostFunction function;
        std::shared_ptr<void> data;
    };

    // The body is a copy, so that it outlives the call even if it replaces itself.
    void run(Machine& machine, Address entry) const {
        const Body body = bodies.at(entry);
        HandSurroundings surroundings(machine);
        machine.last_transfer = machine.cpu.eip = entry;
        end_run_unless_returned(run_hand_function(body.function, body.data.get(), surroundings, machine.cpu));
    }

    std::map<Address, Body> bodies;
    std::map<Routine, Address> entries; // of those that have code
};

const RoutineInfo* Machine::routine_named(const char* name) const {
    constexpr std::string_view import_prefix = "import_";
    const RoutineInfo* import = nullptr;
    for (const RoutineInfo& routine : std::span(program_.routines, program_.routine_count)) {
        const std::string_view own = routine.name;
        if (own == name) return &routine;
        if (own.starts_with(import_prefix) && own.substr(import_prefix.size()) == name) import = &routine;
    }
    return import;
}

bool Machine::replace(const char* name, HostFunction function, void* data, void (*release)(void*)) {
    std::shared_ptr<void> owned(data, [release](void* released) {
        if (release != nullptr) release(released);
    });
    const RoutineInfo* const routine = name == nullptr ? nullptr : routine_named(name);
    if (routine == nullptr) return false;
    if (replacements_ == nullptr) replacements_ = new Replacements;
    if (function != nullptr) {
        replacements_->bodies[routine->address] = {function, std::move(owned)};
        if (routine->code != nullptr) replacements_->entries[routine->code] = routine->address;
        return true;
    }
    replacements_->entries.erase(routine->code);
    replacements_->bodies.erase(routine->address);
    if (replacements_->bodies.empty()) drop_replacements();
    return true;
}

void Machine::drop_replacements() { delete std::exchange(replacements_, nullptr); }

bool Machine::has_replacement(Address entry) const {
    return replacements_ != nullptr && replacements_->bodies.contains(entry);
}

bool Machine::run_replacement(Routine routine) {
    const auto found = replacements_->entries.find(routine);
    if (found == replacements_->entries.end()) return false;
    replacements_->run(*this, found->second);
    return true;
}

void Machine::enter_replacement(Machine& machine) {
    // An interceptor may have taken it away since follow_eip looked.
    if (!machine.has_replacement(machine.cpu.eip)) stop(Reason::import, machine.cpu.eip);
    machine.replacements_->run(machine, machine.cpu.eip);
}

bool Machine::run_hand_port(Address entry, HandFunction function, u16 pops) {
    last_transfer = cpu.eip = entry;
#ifdef PODLIFT_HARNESS
    if (function == nullptr) {
        const PodliftHandPortHook hook = podlift_hand_port_hook;
        Outcome outcome;
        if (hook.run == nullptr || !hook.run(hook.context, entry, pops, &cpu, &outcome)) return false;
        end_run_unless_returned(outcome);
        return true;
    }
#endif
    HandSurroundings surroundings(*this);
    end_run_unless_returned(run_hand_function(function, pops, surroundings, cpu));
    return true;
}

} // namespace podlift
