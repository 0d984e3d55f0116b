#include "lifter/match/carry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/match/lua_uses.hpp"
#include "support/error.hpp"

namespace podlift::lifter::match {
namespace {

CarriedRoutine locate_in_old_build(const RoutineEntry& entry, const Image& image) {
    try {
        // An entry that was set aside for what it needs still has its address.
        return {&entry, entry.not_placed && entry.address ? *entry.address : locate(entry, image)};
    } catch (const Error& problem) {
        return {&entry, {}, {.reason = problem.what()}};
    }
}

// Works out which entries cannot make their cases in the new build.
class Needs {
public:
    Needs(const Manifest& manifest, Carried& carried)
        : manifest_(manifest), carried_(carried), lua_(manifest.libraries) {
        for (CarriedRoutine& routine : carried.routines) by_name_[routine.entry->name] = &routine;
    }

    void check(CarriedRoutine& routine) {
        const RoutineEntry& entry = *routine.entry;
        if (!routine.finding.address || entry.lift_only || entry.not_placed) return;
        const LuaUses uses = lua_.uses_of(entry);
        std::set<std::string> routines = uses.strings;
        routines.insert(entry.stubs.begin(), entry.stubs.end());
        if (entry.enter_at) routines.insert(*entry.enter_at);
        std::set<Address> instructions = entry.faults;
        for (const Expectation& expected : entry.expect) {
            if (expected.address) instructions.insert(*expected.address);
            if (!expected.address && expected.kind == Expectation::Kind::reached) routines.insert(expected.name);
        }

        std::vector<std::string> missing;
        for (const std::string& name : routines) {
            const auto other = by_name_.find(name);
            if (other == by_name_.end() || other->second == &routine) continue;
            other->second->is_needed = true;
            // The entry already did without one that the old build lacks.
            if (other->second->old_address && !other->second->finding.address) missing.push_back("routine " + name);
        }
        for (const std::string& name : uses.variables) {
            const auto global = carried_.globals.find(name);
            if (global != carried_.globals.end() && !global->second.address) missing.push_back("global " + name);
        }
        for (const Address address : instructions) {
            if (!carried_.place(address).address) missing.push_back(fmt::format("the instruction at {:#x}", address));
        }
        if (!missing.empty())
            routine.lacks = fmt::format("it needs {}, not placed in this build", fmt::join(missing, ", "));
        warn_of_numbers(uses, entry);
    }

private:
    void warn_of_numbers(const LuaUses& uses, const RoutineEntry& entry) {
        for (const u64 number : uses.numbers) {
            if (number > UINT32_MAX || !carried_.matcher->addresses().is_named(number)) continue;
            const auto moved = carried_.place(number).address;
            if (moved == number || !warned_.insert(number).second) continue;
            carried_.warnings.push_back(
                fmt::format("{}:{}: the Lua of {} holds {:#x}, an address of the old build{}; Lua is not rewritten, so "
                            "name it under [globals]",
                            manifest_.path.string(), entry.line, entry.name, number,
                            moved ? fmt::format(" that is now {:#x}", *moved) : ""));
        }
    }

    const Manifest& manifest_;
    Carried& carried_;
    LuaIndex lua_;
    std::map<std::string, CarriedRoutine*> by_name_;
    std::set<u64> warned_;
};

} // namespace

const CarriedRoutine& Carried::routine(const RoutineEntry& entry) const { return routines[&entry - routines[0].entry]; }

Placement Carried::place(Address address) const {
    if (matcher->old_image().bytes_at(address).empty() && !matcher->addresses().is_named(address)) return {address};
    return matcher->addresses().place(address);
}

Carried carry(const Manifest& manifest, const Image& before, const Image& after) {
    Carried carried;
    std::set<Address> listed;
    for (const RoutineEntry& entry : manifest.routines) {
        carried.routines.push_back(locate_in_old_build(entry, before));
        if (const auto address = carried.routines.back().old_address) listed.insert(*address);
    }
    CodeHints hints = read_learned(manifest, before);
    hints.merge(manifest.hints);
    carried.matcher = std::make_unique<Matcher>(before, after, listed, hints);

    for (CarriedRoutine& routine : carried.routines) {
        if (!routine.old_address) continue;
        routine.finding = carried.matcher->find(*routine.old_address);
        if (!carried.matcher->has_code_at(*routine.old_address)) routine.old_address.reset();
    }
    for (const auto& [name, address] : manifest.globals) carried.globals[name] = carried.place(address);
    Needs needs(manifest, carried);
    for (CarriedRoutine& routine : carried.routines) needs.check(routine);
    return carried;
}

} // namespace podlift::lifter::match
