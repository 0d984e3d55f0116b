#include "harness/engines/environment.hpp"

#include "harness/cases/layout.hpp"
#include "harness/engines/operands.hpp"
#include "lifter/flow/site_reader.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;

// Its methods throw the Outcome that ends the run.
struct PortAccess {
    const Environment& environment;
    const lifter::Operation& instruction;
    Cpu& cpu;
    Space& memory;
    std::vector<RecordedCall>& calls;

    bool is_input = instruction.kind == Kind::in || instruction.kind == Kind::ins;
    const lifter::Operand& port = instruction.operands[is_input ? 1 : 0];
    const lifter::Operand& data = instruction.operands[is_input ? 0 : 1];

    u32 call_import(u32 value) const {
        Cpu call{.eax = value,
                 .ecx = data.size(),
                 .edx = port.is_immediate() ? static_cast<u8>(port.value) : register_value(cpu, port.reg),
                 .esp = thread_cell::port_stack,
                 .eip = lifter::port_import(environment.image, instruction),
                 .fpu = cpu.fpu};
        if (!memory.write(call.esp, dword_patch(0, return_address).bytes)) throw Outcome{Reason::memory, call.esp};
        const Interception done = intercept(environment, std::nullopt, call, memory, calls);
        if (done.action == Interception::Action::stop) throw Outcome(done.outcome);
        return call.eax;
    }

    void move_element() const {
        const Address address = effective_address(instruction, data, cpu);
        u32 value = 0;
        const std::span bytes(reinterpret_cast<u8*>(&value), data.size());
        if (is_input ? !memory.can_write(address, data.size()) : !memory.read(address, bytes))
            throw Outcome{Reason::memory, address};
        value = call_import(value);
        if (is_input) memory.write(address, bytes);
        const u32 index = register_value(cpu, data.memory.base);
        set_register(cpu, data.memory.base, cpu.flags.df ? index - data.size() : index + data.size());
    }

    void run() const {
        if (instruction.kind == Kind::in) {
            set_register(cpu, data.reg, call_import(0));
        } else if (instruction.kind == Kind::out) {
            call_import(register_value(cpu, data.reg));
        } else if (!instruction.is_repeated()) {
            move_element();
        } else {
            const lifter::Register counter = instruction.address_width == 16 ? lifter::reg::cx : lifter::reg::ecx;
            while (register_value(cpu, counter) != 0) {
                move_element();
                set_register(cpu, counter, cpu.ecx - 1);
            }
        }
    }
};

} // namespace

Interception run_with_io_privilege(const Environment& environment, const lifter::Operation& instruction, Cpu& cpu,
                                   Space& memory, std::vector<RecordedCall>& calls) {
    try {
        if (instruction.is_port_access()) PortAccess{environment, instruction, cpu, memory, calls}.run();
    } catch (const Outcome& outcome) {
        return {Interception::Action::stop, outcome};
    }
    cpu.eip = instruction.next();
    return {Interception::Action::done};
}

} // namespace podlift::harness
