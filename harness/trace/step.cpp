#include "harness/trace/step.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/state_text.hpp"
#include "lifter/isa/flag_effect.hpp"
#include "lifter/isa/register_effect.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness {

using enum Place::Kind;

Footprint::Footprint(const Environment& environment, Address address, std::optional<lifter::Instruction> decoded) {
    if (environment.stubs.contains(address) || !decoded) return;
    instruction = std::move(decoded);
    const lifter::RegisterEffect registers = lifter::register_effect(*instruction);
    for (unsigned i = 0; i < 8; ++i) {
        const u32 written = registers.writes >> 4 * i & 0xf, overwritten = registers.overwrites >> 4 * i & 0xf;
        if ((registers.reads >> 4 * i & 0xf) != 0 || (written != 0 && overwritten != 0xf)) registers_read |= 1 << i;
        if (written != 0) registers_written |= 1 << i;
    }
    const lifter::FlagEffect flags = lifter::flag_effect(*instruction);
    flags_read = flags.reads;
    flags_written = flags.defines | flags.undefines;
    uses_fpu = instruction->is_x87() || instruction->is_mmx();
    touches_memory = std::ranges::any_of(instruction->operands,
                                         [&](const auto& operand) { return is_accessed(*instruction, operand); });
}

void Step::begin(const Footprint& what, const Cpu& cpu, const Space& memory) {
    footprint = &what;
    execution = ++what.executions;
    before = cpu;
    accesses.clear();
    if (!what.touches_memory) return;
    accesses = memory_accesses(*what.instruction, cpu);
    for (std::size_t i = 0; i < std::min(accesses.size(), first_bytes.size()); ++i) {
        first_bytes[i] = {};
        if (accesses[i].read)
            memory.read(accesses[i].address, std::span(first_bytes[i]).first(std::min<u32>(accesses[i].size, 10)));
    }
}

void Step::end(const Cpu& after) {
    if (footprint->touches_memory && footprint->instruction->is_repeated())
        accesses = memory_accesses(*footprint->instruction, before, &after);
}

bool Step::reads(Place place) const {
    if (!footprint->instruction) return place.kind == general || place.kind == memory; // a stub records them
    switch (place.kind) {
    case general: return (footprint->registers_read >> place.index & 1) != 0;
    case flag: return (footprint->flags_read & place.index) != 0;
    case x87_status:
        return footprint->uses_fpu && footprint->instruction->is_x87() &&
               (footprint->instruction->mnemonic() == ZYDIS_MNEMONIC_FNSTSW ||
                x87_form(*footprint->instruction)->operands == lifter::X87Form::Operands::image);
    case x87_control:
    case x87_tags:
    case x87_register: return footprint->uses_fpu;
    case memory:
        return std::ranges::any_of(accesses, [&](const MemoryAccess& access) {
            return access.read && place.index - access.address < access.size;
        });
    default: return false;
    }
}

bool Step::writes(Place place) const {
    switch (place.kind) {
    case general: return (footprint->registers_written >> place.index & 1) != 0;
    case flag: return (footprint->flags_written & place.index) != 0;
    case x87_control:
    case x87_status:
    case x87_tags:
    case x87_register: return footprint->uses_fpu;
    case memory:
        return std::ranges::any_of(accesses, [&](const MemoryAccess& access) {
            return access.written && place.index - access.address < access.size;
        });
    default: return footprint->instruction && footprint->instruction->flow() != lifter::Flow::next;
    }
}

std::vector<std::string> Step::inputs() const {
    std::vector<std::string> found;
    if (!footprint->instruction) return found;
    const lifter::Instruction& instruction = *footprint->instruction;
    for (unsigned i = 0; i < 8; ++i) {
        if (reads({general, i}))
            found.push_back(
                fmt::format("{} = {:#010x}", general_registers[i].name, before.*general_registers[i].member));
    }
    for (u32 bits = footprint->flags_read; bits != 0; bits &= bits - 1) {
        found.push_back(fmt::format("{} = {:d}", flag_name(bits & -bits), (before.flags.pack() & bits & -bits) != 0));
    }
    if (const lifter::X87Form* form = x87_form(instruction)) {
        for (unsigned i = 0; i < 8; ++i) {
            if (static_cast<int>(i) >= std::min(form->reads, 2) && lifter::x87_register(instruction) != i) continue;
            found.push_back(fmt::format("st{} = {}", i, x87_register_text(before.fpu, before.fpu.physical(i))));
        }
        found.push_back(fmt::format("x87 control = {:#x}", before.fpu.control));
    }
    for (const ZydisDecodedOperand& operand : instruction.visible()) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER ||
            ZydisRegisterGetClass(operand.reg.value) != ZYDIS_REGCLASS_MMX)
            continue;
        const unsigned number = operand.reg.value - ZYDIS_REGISTER_MM0;
        found.push_back(fmt::format("mm{} = {:#018x}", number, before.fpu.registers[number].significand));
    }
    for (std::size_t i = 0; i < std::min(accesses.size(), first_bytes.size()); ++i) {
        if (!accesses[i].read || instruction.is_repeated()) continue;
        found.push_back(fmt::format("[{:#x}] = {}", accesses[i].address,
                                    bytes_text(std::span(first_bytes[i]).first(std::min<u32>(accesses[i].size, 10)))));
    }
    return found;
}

} // namespace podlift::harness
