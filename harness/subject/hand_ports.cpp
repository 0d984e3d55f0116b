#include "harness/subject/hand_ports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/engines/port/hand_runner.hpp"
#include "harness/engines/symbols.hpp"
#include "lifter/emit/hand_ports.hpp"
#include "runtime/hand_port.h"
#include "support/error.hpp"
#include "support/files.hpp"

namespace podlift::harness {

namespace fs = std::filesystem;
using lifter::hand_port_symbol;
using lifter::RoutineEntry;

namespace {

// A pointer can lead to any routine of a folder, and a program would run its hand port there. Nothing is excused then.
void serve_unforeseen(LiftedEngine& engine, const HandPorts& ports, const ListedRoutine& routine) {
    for (const HandPort& each : ports.list) {
        if (!each.is_shipped || each.reached_by.contains(routine.name()) || !each.code.problem().empty()) continue;
        engine.serve(each.address, [&engine, function = each.code.function()](Cpu& cpu) {
            return engine.run_hand_port(function, cpu);
        });
    }
}

} // namespace

HandPorts::HandPorts(const Subject& subject, const PortChoice& choice, const BuiltPort& built, bool has_checkpoints)
    : manifest(subject.manifest()),
      compiler_(choice.folder && fs::exists(*choice.folder / "hand_ports") ? fs::absolute(*choice.folder) : data_dir(),
                has_checkpoints) {
    add_given(subject, choice.hand_files);
    if (choice.folder) {
        add_shipped(subject, choice, built);
    } else if (choice.uses_hand_ports) {
        for (const RoutineEntry& entry : manifest.routines) {
            if (entry.hand_port) add(subject, entry, *entry.hand_port, hand_port_symbol(entry.name), false);
        }
    }
    std::ranges::sort(list, {}, [](const HandPort& each) { return each.entry->name; });
}

void HandPorts::add(const Subject& subject, const RoutineEntry& entry, const fs::path& file, const std::string& symbol,
                    bool is_shipped) {
    HandPort port{.entry = &entry, .address = subject.address_of(entry.name).value_or(0), .is_shipped = is_shipped};
    if (std::ranges::count(list, port.address, &HandPort::address) != 0) return;
    for (const ListedRoutine& routine : subject.routines()) {
        if (!routine.obstacle && subject.functions_run_by(routine).contains(port.address))
            port.reached_by.insert(routine.name());
    }
    if (port.reached_by.empty() && !is_shipped) return;
    port.code = compiler_.code_of(file, symbol);
    list.push_back(std::move(port));
}

// A later file goes before an earlier one.
void HandPorts::add_given(const Subject& subject, const std::vector<fs::path>& files) {
    std::set<std::string> wanted;
    for (const RoutineEntry& entry : manifest.routines) wanted.insert(hand_port_symbol(entry.name));
    std::map<std::string, fs::path> chosen;
    for (const fs::path& file : files) {
        const std::set<std::string> symbols = compiler_.symbols_in(file, wanted);
        if (symbols.empty()) {
            throw Error("{} has no function {}NAME for a routine of {}", file.string(), PODLIFT_HAND_PORT_PREFIX,
                        manifest.path.string());
        }
        for (const std::string& symbol : symbols) chosen[symbol] = file;
    }
    for (const RoutineEntry& entry : manifest.routines) {
        const std::string symbol = hand_port_symbol(entry.name);
        if (chosen.contains(symbol)) add(subject, entry, chosen.at(symbol), symbol, false);
    }
}

// The compiled routines say which hand ports they call, since the user may have removed a call.
void HandPorts::add_shipped(const Subject& subject, const PortChoice& choice, const BuiltPort& built) {
    import_bodies.emplace();
    std::set<std::string> called = read_symbols(built.library).undefined;
    std::erase_if(called,
                  [](const std::string& symbol) { return symbol.find(PODLIFT_HAND_PORT_PREFIX) == symbol.npos; });
    for (const std::string& symbol : called) failures[symbol] = "no hand port in hand_ports/list.txt defines " + symbol;

    for (const lifter::ShippedHandPort& shipped : lifter::shipped_hand_ports(*choice.folder)) {
        const fs::path file = *choice.folder / shipped.source;
        const HandCode code = compiler_.code_of(file, shipped.compiled_symbol);
        failures.erase(shipped.linked_symbol);
        if (!called.contains(shipped.linked_symbol)) {
            // The folder still compiles the file, but needs nothing from it.
            try {
                compiler_.symbols_in(file, {});
            } catch (const Error& error) {
                failures[shipped.linked_symbol] = error.what();
            }
            continue;
        }
        if (!code.problem().empty()) failures[shipped.linked_symbol] = code.problem();

        const auto entry = std::ranges::find_if(manifest.routines, [&](const RoutineEntry& each) {
            return subject.address_of(each.name) == shipped.entry;
        });
        if (subject.image().import_at(shipped.entry) != nullptr) {
            (*import_bodies)[shipped.entry] = code;
        } else if (!choice.uses_hand_ports) {
            left_out.insert(shipped.entry);
        } else if (entry != manifest.routines.end()) {
            add(subject, *entry, file, shipped.compiled_symbol, true);
        } else if (subject.program().functions.contains(shipped.entry)) {
            throw Error("{} has a hand port for {:#x}, but {} lists no routine there", choice.folder->string(),
                        shipped.entry, manifest.path.string());
        }
    }
}

std::vector<const HandPort*> hand_ports_of(const BuiltPort& port, const ListedRoutine& routine) {
    std::vector<const HandPort*> found;
    if (!port.hand_ports) return found;
    for (const HandPort& each : port.hand_ports->list) {
        if (each.reached_by.contains(routine.name())) found.push_back(&each);
    }
    return found;
}

void install_hand_ports(LiftedEngine& engine, const BuiltPort& port, const ListedRoutine& routine) {
    if (port.hand_ports && port.hand_ports->import_bodies)
        engine.use_own_import_bodies(*port.hand_ports->import_bodies);
    if (port.hand_ports) serve_unforeseen(engine, *port.hand_ports, routine);
    for (const HandPort* each : hand_ports_of(port, routine)) {
        const HandFunction function = each->code.function();
        if (!engine.hand_runner) engine.hand_runner = std::make_shared<HandRunner>(engine, port.hand_ports->manifest);
        if (each->is_shipped) {
            engine.hand_runner->serve(function, *each->entry, each->address);
        } else {
            engine.hand_runner->add(function, *each->entry);
        }
    }
}

std::string hand_port_remark(const RoutineEntry& entry) {
    return fmt::format("the hand port of {} ran; not compared: the dead stack{}{}", entry.name,
                       entry.scratch.names.empty() ? "" : ", ", fmt::join(entry.scratch.names, ", "));
}

} // namespace podlift::harness
