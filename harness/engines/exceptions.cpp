#include "harness/engines/exceptions.hpp"

#include "harness/cases/layout.hpp"
#include "harness/engines/operands.hpp"
#include "lifter/image/dispatcher.hpp"
#include "runtime/exceptions.hpp"

namespace podlift::harness {
namespace {

u32 divisor_of(const lifter::Operation& division, const Cpu& cpu, const Space& memory) {
    const lifter::Operand& operand = division.operands[0];
    if (operand.is_register()) return register_value(cpu, operand.reg);
    return memory.number_at(effective_address(division, operand, cpu), operand.size()).value_or(0);
}

} // namespace

std::optional<Address> installed_handler(const Environment& environment, const Space& memory) {
    if (!has_dispatcher(environment.image)) return std::nullopt;
    const Address record = dword_or_zero(memory, thread_cell::handler_chain);
    if (record == thread_cell::no_handler || !memory.can_read(record, 8)) return std::nullopt;
    return dword_or_zero(memory, record + 4);
}

bool deliver_exception(const Environment& environment, const Outcome& end, Cpu& cpu, Space& memory) {
    if (end.reason != Reason::divide || !installed_handler(environment, memory)) return false;
    const auto instruction = decode_at(memory, cpu.eip);
    if (!instruction || !instruction->is_division()) return false;
    memory.apply(dword_patch(thread_cell::exception_code, divide_error_code(divisor_of(*instruction, cpu, memory))));
    memory.apply(dword_patch(thread_cell::exception_address, cpu.eip));
    cpu.eip = lifter::dispatcher::entry;
    return true;
}

Outcome final_outcome(const Environment& environment, const Outcome& end, Cpu& cpu, const Space& memory) {
    if (end.reason != Reason::memory || cpu.eip != unhandled_exception)
        return tell_import_from_fault(environment, end, cpu.eip);
    cpu.eip = dword_or_zero(memory, thread_cell::exception_address);
    return {Reason::divide};
}

Reason reason_of_vector(u32 vector) {
    switch (vector) {
    case 0: return Reason::divide;
    case 3: return Reason::breakpoint;
    case 4: return Reason::overflow;
    case 5: return Reason::bound;
    case 6: return Reason::invalid_opcode;
    case 16: return Reason::x87_exception;
    default: return Reason::protection;
    }
}

} // namespace podlift::harness
