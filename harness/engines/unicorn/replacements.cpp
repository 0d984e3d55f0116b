#include "harness/engines/unicorn/replacements.hpp"

#include "runtime/instructions/arithmetic.hpp"
#include "runtime/instructions/mmx.hpp"

namespace podlift::harness {
namespace {

using lifter::Flow;
using lifter::Instruction;

// Reads and writes throw the Outcome of a fault.
struct Step {
    const Instruction& instruction;
    Cpu& cpu;
    Space& memory;
    u32 word = instruction.info.operand_width / 8;

    u32 read(Address address, u32 size) const {
        u32 value = 0;
        if (!memory.read(address, {reinterpret_cast<u8*>(&value), size})) throw Outcome{Reason::memory, address};
        return value;
    }
    void write(Address address, u32 value, u32 size) const {
        if (!memory.write(address, {reinterpret_cast<const u8*>(&value), size})) throw Outcome{Reason::memory, address};
    }
    void write(Address address, u32 value) const { write(address, value, word); }
    Address address_of(std::size_t position) const {
        return effective_address(instruction, instruction.operands[position], cpu);
    }
    u32 immediate(std::size_t position) const { return static_cast<u32>(instruction.operands[position].imm.value.u); }

    void test_alias() const {
        const ZydisDecodedOperand& first = instruction.operands[0];
        const u32 value = first.type == ZYDIS_OPERAND_TYPE_REGISTER ? register_value(cpu, first.reg.value)
                                                                    : read(address_of(0), first.size / 8);
        if (first.size == 8) test(cpu.flags, static_cast<u8>(value), immediate(1));
        if (first.size == 16) test(cpu.flags, static_cast<u16>(value), immediate(1));
        if (first.size == 32) test(cpu.flags, value, immediate(1));
    }

    void negate() const {
        const u32 size = instruction.operands[0].size / 8, value = read(address_of(0), size);
        write(address_of(0), 0 - value, size);
        if (size == 1) neg(cpu.flags, static_cast<u8>(value));
        if (size == 2) neg(cpu.flags, static_cast<u16>(value));
        if (size == 4) neg(cpu.flags, value);
    }

    void adjust_privilege() const {
        const u32 selector = read(address_of(0), 2), level = register_value(cpu, instruction.operands[1].reg.value) & 3;
        cpu.flags.zf = (selector & 3) < level;
        if (cpu.flags.zf) write(address_of(0), (selector & ~3U) | level, 2);
    }

    void unpack_low() const {
        const u64 source = read(address_of(1), 4);
        const unsigned number = instruction.operands[0].reg.value - ZYDIS_REGISTER_MM0;
        x87::Reference fpu(cpu.fpu);
        const u64 own = fpu.enter_mmx().mmx(number);
        if (instruction.mnemonic() == ZYDIS_MNEMONIC_PUNPCKLBW) fpu.set_mmx(number, punpcklbw(own, source));
        if (instruction.mnemonic() == ZYDIS_MNEMONIC_PUNPCKLWD) fpu.set_mmx(number, punpcklwd(own, source));
        if (instruction.mnemonic() == ZYDIS_MNEMONIC_PUNPCKLDQ) fpu.set_mmx(number, punpckldq(own, source));
    }

    void push_all() const {
        Address top = cpu.esp;
        for (const GeneralRegister& reg : general_registers) write(top -= word, cpu.*reg.member);
        cpu.esp = top;
    }

    void enter() const {
        const Address frame = cpu.esp - word;
        const u32 level = immediate(1) % 32;
        Address top = frame;
        write(top, cpu.ebp);
        for (u32 outer = 1; outer < level; ++outer) write(top -= word, read(cpu.ebp - outer * word, word));
        if (level > 0) write(top -= word, frame);
        top -= immediate(0);
        if (!memory.can_write(top, word)) throw Outcome{Reason::memory, top};
        cpu.ebp = word == 4 ? frame : (cpu.ebp & 0xffff0000) | (frame & 0xffff);
        cpu.esp = top;
    }

    // The selector has been checked.
    void return_to_caller() const {
        const bool is_iret = instruction.mnemonic() != ZYDIS_MNEMONIC_RET;
        const u32 size = (is_iret ? 3 : instruction.is_far() ? 2 : 1) * word;
        if (!memory.can_read(cpu.esp, size)) throw Outcome{Reason::memory, cpu.esp};
        const u32 kept = word == 2 ? cpu.flags.pack() & 0xffff0000 : 0;
        if (is_iret) cpu.flags = Flags::unpack(kept | read(cpu.esp + 2 * word, word));
        cpu.eip = read(cpu.esp, word);
        cpu.esp += size + (instruction.visible().empty() ? 0 : immediate(0));
    }

    void probe() const {
        if (instruction.flow() == Flow::ret) {
            if (!memory.can_read(cpu.esp, 2 * word)) throw Outcome{Reason::memory, cpu.esp};
            return;
        }
        const ZydisDecodedOperand& operand =
            instruction.operands[instruction.mnemonic() == ZYDIS_MNEMONIC_BOUND ? 1 : 0];
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const Address address = effective_address(instruction, operand, cpu);
            const bool stores = instruction.mnemonic() == ZYDIS_MNEMONIC_CMPXCHG8B;
            if (!(stores ? memory.can_write(address, 8) : memory.can_read(address, operand.size / 8)))
                throw Outcome{Reason::memory, address};
        }
        if (instruction.flow() == Flow::call && !memory.can_write(cpu.esp - 2 * word, 2 * word)) {
            write(cpu.esp - word, code_selector);
            throw Outcome{Reason::memory, cpu.esp - 2 * word};
        }
    }
};

} // namespace

std::optional<Deviation> replacement_for(const Instruction& instruction) {
    const ZydisDecodedInstruction& info = instruction.info;
    switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_TEST:
        if (info.opcode >= 0xf6 && info.raw.modrm.reg == 1) return Deviation::test_alias;
        break;
    case ZYDIS_MNEMONIC_NOP:
        if (info.opcode == 0x18 || info.opcode == 0x0d) return Deviation::hint_nop;
        break;
    case ZYDIS_MNEMONIC_RET:
        if (!instruction.visible().empty() && instruction.operands[0].imm.value.u >= 0x8000)
            return Deviation::return_pops;
        break;
    case ZYDIS_MNEMONIC_ENTER: return Deviation::enter;
    case ZYDIS_MNEMONIC_BOUND:
    case ZYDIS_MNEMONIC_CMPXCHG8B: return Deviation::late_fault;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD: return Deviation::iret;
    case ZYDIS_MNEMONIC_PUSHA:
    case ZYDIS_MNEMONIC_PUSHAD: return Deviation::push_order;
    case ZYDIS_MNEMONIC_NEG:
        if ((info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0) return Deviation::locked_neg;
        break;
    case ZYDIS_MNEMONIC_ARPL:
    case ZYDIS_MNEMONIC_PUNPCKLBW:
    case ZYDIS_MNEMONIC_PUNPCKLWD:
    case ZYDIS_MNEMONIC_PUNPCKLDQ:
        if (info.raw.modrm.mod != 3) return Deviation::needless_access;
        break;
    default: break;
    }
    return instruction.is_far() ? std::optional(Deviation::late_fault) : std::nullopt;
}

std::optional<Outcome> run_replacement(Deviation deviation, const Instruction& instruction, Cpu& cpu, Space& memory) {
    const Step step{instruction, cpu, memory};
    try {
        switch (deviation) {
        case Deviation::late_fault: return step.probe(), std::nullopt;
        case Deviation::return_pops:
        case Deviation::iret: return step.return_to_caller(), std::nullopt;
        case Deviation::test_alias: step.test_alias(); break;
        case Deviation::enter: step.enter(); break;
        case Deviation::push_order: step.push_all(); break;
        case Deviation::locked_neg: step.negate(); break;
        case Deviation::needless_access: instruction.is_mmx() ? step.unpack_low() : step.adjust_privilege(); break;
        default: break; // a nop
        }
    } catch (const Outcome& fault) {
        return fault;
    }
    cpu.eip = instruction.next();
    return std::nullopt;
}

} // namespace podlift::harness
