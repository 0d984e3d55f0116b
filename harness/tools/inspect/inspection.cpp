#include "harness/tools/inspect/inspection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/analysis/signatures.hpp"
#include "lifter/analysis/x87_model.hpp"
#include "lifter/manifest/identity.hpp"
#include "support/error.hpp"
#include "support/sha256.hpp"

namespace podlift::harness {
namespace {

using lifter::RegisterBytes;

std::optional<std::string> check_uses(const std::vector<lifter::Location>& uses, const lifter::Interface& interface) {
    // Whole registers are compared: a routine often reads a few stale bits beside its argument.
    RegisterBytes unlisted = interface.reads;
    std::set<unsigned> unlisted_stack = interface.stack_reads;
    std::vector<std::string> unread;
    for (const lifter::Location& location : uses) {
        const bool is_read = location.on_stack ? interface.stack_reads.contains(location.number)
                                               : interface.reads.overlaps(bytes_of(location));
        // A routine that pops an argument may read it through a pointer, which the analysis does not follow.
        const bool is_popped =
            location.on_stack && interface.pops.upper_bound(4 * location.number) != interface.pops.end();
        if (!is_read && !is_popped && interface.is_complete) unread.push_back(location.name);
        if (location.on_stack) unlisted_stack.erase(location.number);
        if (!location.on_stack && is_read) unlisted = unlisted.without(RegisterBytes::of(location.number));
    }
    const auto extra = lifter::location_names(lifter::without_stale_bytes(unlisted), unlisted_stack);
    if (extra.empty() && unread.empty()) return std::nullopt;
    std::vector<std::string> faults;
    if (!extra.empty()) faults.push_back(fmt::format("it reads {}, which `uses` leaves out", fmt::join(extra, ", ")));
    if (!unread.empty()) faults.push_back(fmt::format("it never reads {}", fmt::join(unread, ", ")));
    return fmt::format("{}. Change `inputs` to suit, and write uses = [\"{}\"]", fmt::join(faults, ", and "),
                       fmt::join(lifter::location_names(interface.reads, interface.stack_reads), "\", \""));
}

std::optional<std::string> check_pops(const std::string& what, u32 stated, const lifter::Interface& interface) {
    if (interface.pops.empty() || interface.pops.contains(stated)) return std::nullopt;
    return fmt::format("{} pops {} bytes, not {}. Write pops = {}", what, fmt::join(interface.pops, " or "), stated,
                       *interface.pops.begin());
}

std::optional<std::string> check_signature(const lifter::Script& signature, const Inspection& found) {
    const auto clauses = lifter::contradictions(parse_signature(signature), found.interface, found.x87_depth);
    if (clauses.empty()) return std::nullopt;
    return fmt::format("its `signature` contradicts the code: {}. The code suggests signature = \"{}\"",
                       fmt::join(clauses, "; "), found.proposed_signature);
}

std::string arrangement_text(const Probe& probe, const lifter::Interface& interface, std::size_t instructions) {
    std::vector<std::string> moves;
    for (unsigned number = 0; number < 8; ++number) {
        const unsigned from = (*probe.better_from)[number];
        const bool matters = interface.reads.lanes(number) != 0 || !interface.is_complete;
        if (from != number && matters)
            moves.push_back(fmt::format("in {} what `inputs` puts in {}", general_registers[number].name,
                                        general_registers[from].name));
    }
    return fmt::format(
        "it seems to take {}: then {} of {} cases give a result and reach {} of {} instructions, against {} and {} now",
        fmt::join(moves, ", and "), probe.better_yield.results, probe.cases, probe.better_yield.covered, instructions,
        probe.yield.results, probe.yield.covered);
}

} // namespace

Inspector::Inspector(const Subject& subject, CaseOptions options)
    : subject_(subject), options_(std::move(options)), interfaces_(subject.program()) {
    for (const lifter::NamedEntry& routine : subject.named()) {
        listed_.insert(routine.address);
        names_.emplace(routine.address, routine.name);
    }
    for (const auto& [name, address] : subject.manifest().globals) names_.emplace(address, name);
    for (const lifter::Import& import : subject.image().imports) names_.emplace(import.address, import.name);
}

Inspection Inspector::inspect(const ListedRoutine& routine) {
    Inspection inspection{*routine.address};
    read_code(inspection);
    check_entry(routine, inspection);
    if (!routine.obstacle && routine.entry->inputs) try_cases(routine, inspection);
    return inspection;
}

void Inspector::read_code(Inspection& inspection) {
    const lifter::Program& program = subject_.program();
    const lifter::Function& function = program.functions.at(inspection.address);
    const std::set<Address> own = program.own_instructions(function.entry);
    const std::span<const u8> bytes = subject_.image().bytes_at(function.entry);
    for (const Address address : function.body) {
        const auto& instruction = program.sites.at(address).instruction;
        if (instruction && address - function.entry < bytes.size())
            inspection.size = std::min<std::size_t>(instruction->next() - function.entry, bytes.size());
    }
    inspection.sha256 = sha256({reinterpret_cast<const char*>(bytes.data()), inspection.size});
    inspection.instructions = own.size();
    inspection.interface = interfaces_.of(function.entry);
    inspection.x87_depth = function.x87_depth;
    inspection.slow_x87 = lifter::slow_x87_remarks(program, function.entry);
    inspection.proposed_signature = to_text(propose_signature(inspection.interface, inspection.x87_depth));
    inspection.callees = function.callees;
    inspection.callees.insert(function.tail_callees.begin(), function.tail_callees.end());
    inspection.globals = globals_of(subject_.image(), program, own);

    for (const Address address : own) {
        const lifter::Site& site = program.sites.at(address);
        inspection.jump_tables.insert(site.tables.begin(), site.tables.end());
        if (site.patched_immediate || site.patched_displacement || site.patched_opcode)
            inspection.patched.insert(address);
    }
    for (const Address table : inspection.jump_tables) inspection.globals.read.erase(table);
    for (const std::set<Address>& instructions : {own, program.callee_instructions(function.entry)}) {
        for (const Address address : instructions) {
            const lifter::Operation& instruction = *program.sites.at(address).instruction;
            const bool is_newer = !instruction.is_supported() && instruction.flow() != lifter::Flow::stop;
            if (is_newer || instruction.restriction() != lifter::Restriction::none)
                inspection.unsupported[address] = instruction.text();
        }
    }
}

void Inspector::check_entry(const ListedRoutine& routine, Inspection& inspection) {
    const lifter::RoutineEntry& entry = *routine.entry;
    const auto correct = [&](const std::optional<std::string>& text) {
        if (text) inspection.corrections.push_back(*text);
    };
    if (!has_expected_bytes(entry, subject_.image()))
        correct("its bytes do not have the entry's sha256, so this is not the routine that the entry was written for");
    if (entry.size && !entry.sha256 && *entry.size != inspection.size)
        correct(fmt::format("it has {} bytes, and the entry's size is {}", inspection.size, *entry.size));
    if (entry.uses) correct(check_uses(*entry.uses, inspection.interface));
    if (entry.pops) correct(check_pops("it", *entry.pops, inspection.interface));
    if (entry.signature) correct(check_signature(*entry.signature, inspection));
    if (routine.obstacle) return;

    const lifter::Program& program = subject_.program();
    for (const auto& [address, stub] : subject_.environment_for(routine).stubs)
        correct(check_pops("its stub " + stub->name, stub->pops, interfaces_.of(address)));
    const std::set<Address> tree = program.call_tree(routine.start);
    if (!interfaces_.of(routine.start).is_complete) return;
    if (!tree.contains(inspection.address))
        correct(fmt::format("{}, its `enter_at`, never calls it", routine.start_name));
    for (const Address fault : entry.faults) {
        if (std::ranges::any_of(tree, [&](Address each) { return program.functions.at(each).body.contains(fault); }))
            continue;
        correct(fmt::format("{:#x}, in `faults`, is no instruction that its cases can reach", fault));
    }
}

void Inspector::try_cases(const ListedRoutine& routine, Inspection& inspection) {
    try {
        const Probe found = probe(subject_, routine, options_);
        if (found.better_from)
            inspection.corrections.push_back(
                arrangement_text(found, interfaces_.of(routine.start), inspection.instructions));
        for (const ZeroTable& table : found.zero_tables) {
            const auto& writers =
                inspection.zero_tables
                    .emplace_back(FilledTable{table, writers_of(table.first, std::min(table.last, table.first + 16))})
                    .writers;
            inspection.corrections.push_back(
                fmt::format("{:#x} reads the table at {} while it is still zero. Fill it in `setup`; {}", table.reader,
                            name_of(table.first), writers_text(writers)));
        }
    } catch (const Error& error) {
        inspection.corrections.push_back(fmt::format("its cases cannot be made: {}", error.what()));
        inspection.has_failed = true;
    }
}

std::vector<lifter::Writer> Inspector::writers_of(Address first, Address last) const {
    return find_writers(subject_.image(), listed_, first, last);
}

std::string Inspector::name_of(Address address) const {
    const auto found = names_.find(address);
    return found == names_.end() ? fmt::format("{:#x}", address) : found->second;
}

std::string Inspector::writers_text(const std::vector<lifter::Writer>& writers) const {
    std::vector<std::string> parts;
    for (const lifter::Writer& writer : writers) {
        const std::string who = !writer.routine ? "code that nothing is seen to call"
                                : listed_.contains(*writer.routine)
                                    ? name_of(*writer.routine)
                                    : fmt::format("the unlisted routine {:#x}", *writer.routine);
        parts.push_back(
            fmt::format("{} {} at {:#x}", who, writer.stores ? "writes it" : "takes its address", writer.instruction));
    }
    return parts.empty() ? "no code names it other than to read it" : fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace podlift::harness
