#include "harness/faults/fault.hpp"

#include <algorithm>

namespace podlift::harness {
namespace {

// A result that goes straight there has to be rounded to a float anyway.
bool pops_to_float(const lifter::Site* site) {
    return site != nullptr && site->instruction && site->instruction->kind == lifter::Kind::fstp &&
           site->instruction->operands[0].bits == 32;
}

} // namespace

Tamper::Tamper(const lifter::Operation& instruction, Mislead mislead, bool is_undone)
    : address(instruction.address), next(instruction.next()), mislead(std::move(mislead)), is_undone(is_undone) {}

Tamper::Tamper(const lifter::Operation& instruction, Alter alter)
    : address(instruction.address), next(instruction.next()), alter(std::move(alter)) {
    for (const lifter::Operand& operand : instruction.operands) {
        if (!operand.is_accessed || stores) continue;
        memory.emplace(instruction, operand);
        stores = operand.is_written;
    }
}

std::vector<Fault> faults_in(const Subject& subject, const std::set<Address>& instructions,
                             std::span<const u16> control_words) {
    const lifter::Program& program = subject.program();
    std::vector<Fault> faults;
    const lifter::Blocks blocks = lifter::find_blocks(program, instructions);
    const KnownBits known(program, blocks);
    const lifter::Liveness needed(blocks);
    Fault precision{"precision", "all x87 arithmetic ignores precision control"};
    for (const Address address : instructions) {
        const lifter::Site& site = program.sites.at(address);
        if (address >= lifter::import_area || !site.instruction || !site.instruction->is_supported()) continue;
        if (site.patched_opcode || site.raises || site.instruction->needs_io_privilege()) continue;
        const lifter::Operation& instruction = *site.instruction;
        add_condition_faults(subject, known, instruction, faults);
        if (site.flow != lifter::Flow::next || site.patched_displacement) continue;
        instruction.is_x87() ? add_x87_faults(instruction, control_words, faults)
                             : add_integer_faults(known, needed, site, faults);
        if (auto tamper = ignoring_precision(instruction)) precision.tampers.push_back(std::move(*tamper));
    }
    std::erase_if(faults, [&](const Fault& fault) {
        return fault.kind == std::string_view("single") && pops_to_float(program.find(fault.tampers[0].next));
    });
    if (!precision.tampers.empty()) faults.push_back(std::move(precision));
    std::ranges::stable_sort(faults, {}, &Fault::address);
    return faults;
}

std::vector<Fault> faults_of(const Subject& subject, const ListedRoutine& routine, std::span<const u16> control_words) {
    std::set<Address> passed{*routine.address}, instructions;
    for (const lifter::RoutineEntry& entry : subject.manifest().routines) {
        const bool is_stubbed = std::ranges::count(routine.entry->stubs, entry.name) != 0;
        if (const auto address = subject.address_of(entry.name); address && (is_stubbed || !entry.lift_only))
            passed.insert(*address);
    }
    for (std::vector<Address> waiting{*routine.address}; !waiting.empty();) {
        const lifter::Function& function = subject.program().functions.at(waiting.back());
        waiting.pop_back();
        instructions.insert(function.body.begin(), function.body.end());
        for (const auto* callees : {&function.callees, &function.tail_callees}) {
            for (const Address callee : *callees) {
                if (passed.insert(callee).second) waiting.push_back(callee);
            }
        }
    }
    return faults_in(subject, instructions, control_words);
}

} // namespace podlift::harness
