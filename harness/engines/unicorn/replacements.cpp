#include "harness/engines/unicorn/replacements.hpp"

#include "lifter/isa/opcodes.hpp"
#include "runtime/instructions/arithmetic.hpp"
#include "runtime/instructions/bits.hpp"
#include "runtime/instructions/mmx.hpp"

namespace podlift::harness {
namespace {

using lifter::Flow;
using lifter::Kind;
using lifter::Operation;

// Reads and writes throw the Outcome of a fault.
struct ReplacedInstruction {
    const Operation& instruction;
    Cpu& cpu;
    Space& memory;
    u32 word = instruction.operand_width / 8;

    u32 read(Address address, u32 size) const {
        if (const auto value = memory.number_at(address, size)) return *value;
        throw Outcome{Reason::memory, address};
    }
    void write(Address address, u32 value, u32 size) const {
        if (!memory.write(address, {reinterpret_cast<const u8*>(&value), size})) throw Outcome{Reason::memory, address};
    }
    void write(Address address, u32 value) const { write(address, value, word); }
    Address address_of(std::size_t position) const {
        return effective_address(instruction, instruction.operands[position], cpu);
    }
    u32 immediate(std::size_t position) const { return instruction.operands[position].value; }

    void test_alias() const {
        const lifter::Operand& first = instruction.operands[0];
        const u32 value = first.is_register() ? register_value(cpu, first.reg) : read(address_of(0), first.size());
        if (first.bits == 8) test(cpu.flags, static_cast<u8>(value), immediate(1));
        if (first.bits == 16) test(cpu.flags, static_cast<u16>(value), immediate(1));
        if (first.bits == 32) test(cpu.flags, value, immediate(1));
    }

    void negate() const {
        const u32 size = instruction.operands[0].size(), value = read(address_of(0), size);
        write(address_of(0), 0 - value, size);
        if (size == 1) neg(cpu.flags, static_cast<u8>(value));
        if (size == 2) neg(cpu.flags, static_cast<u16>(value));
        if (size == 4) neg(cpu.flags, value);
    }

    void scan_bits() const {
        const lifter::Operand& source = instruction.operands[1];
        const u32 value = source.is_register() ? register_value(cpu, source.reg) : read(address_of(1), word);
        const lifter::Register destination = instruction.operands[0].reg;
        const u32 old = register_value(cpu, destination);
        set_register(cpu, destination,
                     instruction.kind == Kind::bsf ? bsf(cpu.flags, old, value) : bsr(cpu.flags, old, value));
    }

    void adjust_privilege() const {
        const u32 selector = read(address_of(0), 2), level = register_value(cpu, instruction.operands[1].reg) & 3;
        cpu.flags.zf = (selector & 3) < level;
        if (cpu.flags.zf) write(address_of(0), (selector & ~3U) | level, 2);
    }

    void unpack_low() const {
        const u64 source = read(address_of(1), 4);
        const unsigned number = instruction.operands[0].reg.number;
        x87::Reference fpu(cpu.fpu);
        const u64 own = fpu.enter_mmx().mmx(number);
        if (instruction.kind == Kind::punpcklbw) fpu.set_mmx(number, punpcklbw(own, source));
        if (instruction.kind == Kind::punpcklwd) fpu.set_mmx(number, punpcklwd(own, source));
        if (instruction.kind == Kind::punpckldq) fpu.set_mmx(number, punpckldq(own, source));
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
        set_register(cpu, word == 4 ? lifter::reg::ebp : lifter::reg::bp, frame);
        cpu.esp = top;
    }

    // The selector has been checked.
    void return_to_caller() const {
        const bool is_iret = instruction.kind != Kind::ret;
        const u32 size = (is_iret ? 3 : instruction.is_far ? 2 : 1) * word;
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
        const lifter::Operand& operand = instruction.operands[instruction.kind == Kind::bound ? 1 : 0];
        if (operand.is_memory()) {
            const Address address = effective_address(instruction, operand, cpu);
            if (!memory.can_access(address, operand.size(), instruction.kind == Kind::cmpxchg8b))
                throw Outcome{Reason::memory, address};
        }
        if (instruction.flow() == Flow::call && !memory.can_write(cpu.esp - 2 * word, 2 * word)) {
            write(cpu.esp - word, code_selector);
            throw Outcome{Reason::memory, cpu.esp - 2 * word};
        }
    }
};

} // namespace

std::optional<Deviation> replacement_for(const Operation& instruction) {
    const lifter::Encoding& encoding = instruction.encoding;
    switch (instruction.kind) {
    case Kind::test:
        if (encoding.opcode >= 0xf6 && encoding.modrm.reg == 1) return Deviation::test_alias;
        break;
    case Kind::nop:
        if (encoding.opcode == 0x18 || encoding.opcode == 0x0d) return Deviation::hint_nop;
        break;
    case Kind::ret:
        if (!instruction.visible().empty() && instruction.operands[0].value >= 0x8000) return Deviation::return_pops;
        break;
    case Kind::enter: return Deviation::enter;
    case Kind::bound:
    case Kind::cmpxchg8b: return Deviation::late_fault;
    case Kind::iret: return Deviation::iret;
    case Kind::pusha:
    case Kind::pushad: return Deviation::push_order;
    case Kind::neg:
        if (instruction.has(lifter::Prefix::lock)) return Deviation::locked_neg;
        break;
    case Kind::bsf:
    case Kind::bsr:
        if (prefix_that_changes_bit_scan(instruction)) return Deviation::bit_scan;
        break;
    case Kind::arpl:
    case Kind::punpcklbw:
    case Kind::punpcklwd:
    case Kind::punpckldq:
        if (encoding.modrm.mod != 3) return Deviation::needless_access;
        break;
    default: break;
    }
    return instruction.is_far ? std::optional(Deviation::late_fault) : std::nullopt;
}

std::optional<Outcome> run_replacement(Deviation deviation, const Operation& instruction, Cpu& cpu, Space& memory) {
    const ReplacedInstruction step{instruction, cpu, memory};
    try {
        switch (deviation) {
        case Deviation::late_fault: step.probe(); return std::nullopt;
        case Deviation::return_pops:
        case Deviation::iret: step.return_to_caller(); return std::nullopt;
        case Deviation::test_alias: step.test_alias(); break;
        case Deviation::bit_scan: step.scan_bits(); break;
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
