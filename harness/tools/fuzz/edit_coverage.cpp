#include "harness/tools/fuzz/port_checks.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <sstream>

#include "harness/compare/verdict.hpp"
#include "harness/engines/symbols.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/subject/port/edits/edits.hpp"
#include "harness/subject/port/users_port.hpp"
#include "harness/tools/fuzz/spelled_out.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/interrupt.hpp"

namespace podlift::harness {
namespace {

using edits::Change;
using edits::Edits;
using Indexes = std::set<std::size_t>; // of changes

constexpr std::size_t lines_shown = 4;

// A hand port calls other routines by name, so its library holds the names of those that it may call.
std::set<Address> called_by(const Subject& subject, const HandPort& hand_port) {
    const std::string library = read_file(hand_port.code.library());
    const std::set<Address> tree = subject.program().call_tree(hand_port.address);
    std::set<Address> callees;
    for (const lifter::NamedEntry& routine : subject.named()) {
        if (tree.contains(routine.address) && library.find(routine.name) != std::string::npos)
            callees.insert(routine.address);
    }
    return callees;
}

edits::Reach reach_of(const Subject& subject, const ListedRoutine& routine, const BuiltPort& built) {
    edits::Reach reach;
    for (const auto& [address, stub] : subject.environment_for(routine).stubs) reach.replaced.insert(address);
    std::map<Address, const HandPort*> hand_ports;
    for (const HandPort* each : hand_ports_of(built, routine)) hand_ports[each->address] = each;

    for (std::vector<Address> waiting{routine.address.value_or(routine.start)}; !waiting.empty();) {
        const Address entry = waiting.back();
        waiting.pop_back();
        if (reach.replaced.contains(entry) || reach.functions.contains(entry)) continue;
        if (hand_ports.contains(entry)) {
            // The folder's own routine starts, and an edit behind its call of the hand port must not pass unseen.
            (hand_ports.at(entry)->is_shipped ? reach.functions : reach.replaced).insert(entry);
            std::ranges::copy(called_by(subject, *hand_ports.at(entry)), std::back_inserter(waiting));
            continue;
        }
        const lifter::Function& function = subject.program().functions.at(entry);
        reach.functions.insert(entry);
        reach.uses_x87 |= function.has_x87 || function.has_mmx;
        waiting.insert(waiting.end(), function.callees.begin(), function.callees.end());
        waiting.insert(waiting.end(), function.tail_callees.begin(), function.tail_callees.end());
    }
    return reach;
}

// Runs cases on the probed port in a worker, and gives the wanted probes that they hit.
Indexes probes_hit(const Subject& subject, const CaseRange& range, const BuiltPort& probed, const Indexes& wanted,
                   Turns& turns) {
    Rerun rerun(subject, range, probed);
    std::map<std::size_t, volatile char*> probes;
    for (const std::size_t index : wanted)
        probes[index] = static_cast<volatile char*>(load_symbol(probed.library, Edits::probe_symbol(index)));
    Indexes hits;
    const auto take_hits = [&](bool counts) {
        for (const auto& [index, probe] : probes) {
            if (counts && *probe != 0) hits.insert(index);
            *probe = 0;
        }
    };
    // What fills a table when the port is loaded has run by now.
    take_hits(true);
    while (const auto index = turns.take()) {
        if (const Case start = rerun.source.make(*index); !start.is_astray) {
            const Finding finding = rerun.compare(start);
            take_hits(finding.kind == Finding::Kind::agreed && is_evidence(finding.oracle, *range.routine->entry));
        }
        if (hits.size() == wanted.size()) turns.stop();
    }
    return hits;
}

// Takes the probes that these cases hit out of `wanted`.
void run_probes(const Subject& subject, const CaseRange& range, const BuiltPort& probed, unsigned jobs,
                Indexes& wanted) {
    if (wanted.empty() || range.count == 0) return;
    Turns turns(range.count);
    const auto work = [&](unsigned) { return probes_hit(subject, range, probed, wanted, turns); };
    const auto tick = [&] {
        if (is_interrupted()) turns.stop();
    };
    try {
        for (const Indexes& hits : in_workers(turns.workers(jobs), work, tick)) {
            for (const std::size_t index : hits) wanted.erase(index);
        }
    } catch (const Error& error) {
        throw Error("cannot tell which changed statements ran: {}", error.what());
    }
}

// The compiler has dropped the others with their statements, as dead code.
Indexes live_probes(const Indexes& probes, const BuiltPort& built, const BuiltPort& probed) {
    std::set<std::string> used;
    for (const auto& [name, text] : *built.edited) used.merge(read_symbols(probed.objects.at(name)).undefined);
    Indexes live = probes;
    std::erase_if(live, [&](std::size_t index) { return !used.contains(Edits::probe_symbol(index)); });
    return live;
}

// The code of a line, without the comment after it.
std::string code_at(const std::filesystem::path& file, int number) {
    std::istringstream lines(is_regular_file(file) ? read_file(file) : "");
    std::string line;
    while (number > 0 && std::getline(lines, line)) --number;
    return boost::trim_copy(line.substr(0, line.find("//")));
}

// Each line is named once, by its first change.
std::string list_of(const UsersPort& users, const std::vector<Change>& changes, const Indexes& indexes) {
    std::map<std::pair<std::string, int>, const Change*> lines;
    for (const std::size_t index : indexes)
        lines.emplace(std::pair(changes[index].file, changes[index].line), &changes[index]);
    std::string text;
    std::size_t shown = 0;
    for (const auto& [place, change] : lines) {
        if (shown++ == lines_shown) return text + fmt::format("\nand {} more", lines.size() - lines_shown);
        text += fmt::format("\n{}:{}: {}", users.path_of(change->file), change->line,
                            code_at(users.folder().path / change->file, change->line).substr(0, 120));
        if (change->kind == Change::Kind::jump) text += "  (no case takes its jump, which now leads elsewhere)";
        if (change->kind == Change::Kind::lost)
            text += fmt::format("  (the code for {:#x}, or the way to it, is gone)", *change->address);
    }
    return text;
}

} // namespace

void check_edit_coverage(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                         const BuiltPort& built, std::span<const CaseRange> cases, RoutineReport& report) {
    const Edits& edits = port.edits(built);
    const std::vector<Change>& changes = edits.changes();
    Indexes probes, by_address;
    const edits::Reach reach = reach_of(subject, routine, built);
    for (const std::size_t index : edits.within(reach))
        (changes[index].kind == Change::Kind::lost ? by_address : probes).insert(index);

    if (std::ranges::any_of(probes, [&](std::size_t index) { return changes[index].mentions_flags; }))
        check_dropped_flags(subject, port, cases, report);

    Indexes missed;
    const BuiltPort* const probed = probes.empty() ? nullptr : port.probed(built);
    if (probed != nullptr) {
        missed = live_probes(probes, built, *probed);
        for (const CaseRange& range : cases) run_probes(subject, range, *probed, port.jobs(), missed);
    } else if (!probes.empty()) {
        by_address.merge(probes);
        report.assumes.push_back({"port",
                                  "each changed statement having run if the original ran its instruction, since "
                                  "a copy of the port with probes does not compile"});
    }
    for (const std::size_t index : by_address) {
        const auto address = changes[index].address;
        if (address && !report.tally.reached.contains(*address)) missed.insert(index);
    }
    if (missed.empty()) return;
    const SpelledOut spelled_out(subject, port.index(), reach.functions, report.tally.reached);
    std::erase_if(missed, [&](std::size_t index) {
        const Change& change = changes[index];
        return spelled_out.excuses(change, code_at(port.users().folder().path / change.file, change.line));
    });
    if (missed.empty()) return;

    const std::string lines = list_of(port.users(), changes, missed);
    // One saved case can show agreement, but no coverage.
    if (!cases.empty() && cases.front().source.saved) {
        report.assumes.push_back({"port", "changed code that this case does not run:" + lines});
        return;
    }
    report.verdict = Verdict::inconclusive;
    report.reasons.push_back("no case ran this changed code; write inputs that reach it:" + lines);
    if (std::ranges::any_of(hand_ports_of(built, routine), &HandPort::is_shipped))
        report.reasons.emplace_back("no input reaches the lifted code behind a routine's call of its hand port");
}

} // namespace podlift::harness
