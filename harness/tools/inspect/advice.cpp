#include "harness/tools/inspect/advice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/process/pool.hpp"
#include "harness/tools/inspect/probe.hpp"
#include "harness/tools/inspect/recent_zeros.hpp"
#include "lifter/analysis/references.hpp"
#include "support/spelling.hpp"

namespace podlift::harness {
namespace {

constexpr int max_steps = 4;
constexpr std::size_t max_builders = 6;

// What stopped the Lua, and the zeros that it and the routines that it called had read by then.
struct Stop {
    std::string message;
    std::vector<Address> zeros;
};

std::optional<Stop> run_lua(const Subject& subject, const ListedRoutine& routine, CaseOptions options, u64 index,
                            bool watches_zeros) {
    options.selection = CaseOptions::Selection::lua_only;
    return in_worker([&]() -> std::optional<Stop> {
        RecentZeros zeros(subject.environment_for(routine));
        if (watches_zeros) {
            options.setup_observer = &zeros;
            options.generator.on_zero_read = [&](Address address) { zeros.note(address); };
        }
        try {
            CaseSource(subject, routine, options).make(index);
            return std::nullopt;
        } catch (const Error& error) {
            return Stop{error.what(), zeros.latest_first};
        }
    });
}

Amendment with_exchanges(Amendment amendment, const std::array<unsigned, 8>& wanted) {
    std::array<unsigned, 8> from{0, 1, 2, 3, 4, 5, 6, 7};
    for (unsigned first = 0; first < 8; ++first) {
        const auto second = static_cast<unsigned>(std::ranges::find(from, wanted[first]) - from.begin());
        if (second == first) continue;
        std::swap(from[first], from[second]);
        const char *one = general_registers[first].name, *other = general_registers[second].name;
        amendment.lua += fmt::format("exchange('{}', '{}') ", one, other);
        amendment.changes.push_back(fmt::format("{} and {} are exchanged", one, other));
    }
    return amendment;
}

} // namespace

std::optional<LuaFailure> lua_failure(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options,
                                      u64 index) {
    const std::optional<Stop> stop = run_lua(subject, routine, options, index, false);
    if (!stop) return std::nullopt;
    CaseOptions dry = options;
    dry.generator.dry_run = true;
    const std::optional<Stop> dry_stop = run_lua(subject, routine, dry, index, false);
    return LuaFailure{stop->message, dry_stop && dry_stop->message == stop->message};
}

lifter::RoutineEntry amended(const lifter::RoutineEntry& entry, const Amendment& amendment) {
    lifter::RoutineEntry changed = entry;
    if (!changed.setup) changed.setup = {"", entry.inputs ? entry.inputs->file : "", entry.line};
    changed.setup->text.insert(0, amendment.lua);
    return changed;
}

// Either the Lua stops, or its cases have been probed.
struct Adviser::Trial {
    std::optional<Stop> stop;
    Probe probe;

    std::vector<Address> suspects() const {
        if (stop) return stop->zeros;
        std::vector<Address> places = probe.zeros_before_a_bad_end;
        for (const ZeroTable& table : probe.zero_tables) places.push_back(table.first);
        return places;
    }

    // Lua that stops somewhere else has usually got further, unless it is the new builder that stops it.
    bool is_better_than(const Trial& before, Address builder) const {
        if (stop) {
            return before.stop && stop->message != before.stop->message &&
                   stop->message.find(hex(builder) + " did not return") == std::string::npos;
        }
        return before.stop || probe.yield > before.probe.yield ||
               (probe.yield == before.probe.yield && probe.zero_tables.size() < before.probe.zero_tables.size());
    }
};

const std::optional<Amendment>& Adviser::amendment_for(const ListedRoutine& routine) {
    if (!by_routine_.contains(routine.name())) by_routine_[routine.name()] = search(routine);
    return by_routine_.at(routine.name());
}

Adviser::Trial Adviser::try_out(const ListedRoutine& routine, const Amendment& amendment) const {
    const ListedRoutine& variant = subject_.variant_of(routine, amended(*routine.entry, amendment));
    Trial trial{run_lua(subject_, variant, options_, 0, true)};
    try {
        if (!trial.stop && routine.entry->inputs) trial.probe = probe(subject_, variant, options_);
    } catch (const Error& error) {
        trial.stop = {error.what()};
    }
    return trial;
}

std::optional<Amendment> Adviser::search(const ListedRoutine& routine) {
    Amendment amendment;
    Trial trial = try_out(routine, amendment);
    for (int step = 0; step < max_steps; ++step) {
        if (!trial.stop && trial.probe.better_from) {
            amendment = with_exchanges(amendment, *trial.probe.better_from);
            trial = try_out(routine, amendment);
        } else if (auto better = add_builder(routine, amendment, trial)) {
            std::tie(amendment, trial) = std::move(*better);
        } else {
            break;
        }
    }
    return trial.stop || amendment.changes.empty() ? std::nullopt : std::optional(amendment);
}

std::optional<std::pair<Amendment, Adviser::Trial>> Adviser::add_builder(const ListedRoutine& routine,
                                                                         const Amendment& amendment,
                                                                         const Trial& before) {
    // A message ends with the line of the entry that it came through.
    const std::string failure =
        before.stop ? before.stop->message.substr(0, before.stop->message.find(" (called from")) : routine.name();
    for (const Address builder : builders_of(routine, before.suspects())) {
        const std::string statement = fmt::format("call({:#x}) ", builder);
        if (amendment.lua.find(statement) != std::string::npos || useless_builders_.contains({failure, builder}))
            continue;
        Amendment longer = amendment;
        longer.lua += statement;
        longer.changes.push_back(fmt::format("the routine at {:#x} runs first, and fills what was zero", builder));
        Trial after = try_out(routine, longer);
        if (after.is_better_than(before, builder)) return std::pair(longer, std::move(after));
        useless_builders_.emplace(failure, builder);
    }
    return std::nullopt;
}

std::vector<Address> Adviser::builders_of(const ListedRoutine& routine, const std::vector<Address>& places) const {
    std::set<Address> listed;
    for (const lifter::NamedEntry& each : subject_.named()) listed.insert(each.address);
    std::set<Address> barred{routine.start, *routine.address};
    for (const lifter::RoutineEntry& entry : subject_.manifest().routines) {
        if (entry.lift_only) barred.insert(subject_.address_of(entry.name).value_or(0));
    }
    std::vector<Address> builders;
    for (const Address place : places) {
        for (const lifter::Writer& writer : find_writers(subject_.image(), listed, place, place + 3)) {
            if (writer.routine && builders.size() < max_builders && barred.insert(*writer.routine).second)
                builders.push_back(*writer.routine);
        }
    }
    return builders;
}

} // namespace podlift::harness
