#include "harness/trace/comparison.hpp"

#include "runtime/instructions/arithmetic.hpp"

namespace podlift::harness {

using lifter::Comparison;

ImpliedFlags::ImpliedFlags(const lifter::Site& site) : setter(&*site.instruction), comparison_(*comparison_of(site)) {
    const bool has_two = comparison_ == Comparison::difference || comparison_ == Comparison::common_bits;
    for (const lifter::Operand& operand : setter->visible().first(has_two ? 2 : 1)) {
        registers |= bytes_of(operand.reg) | bytes_of(operand.memory.base) | bytes_of(operand.memory.index);
        if (operand.is_memory()) memory.emplace(*setter, operand);
    }
}

Flags ImpliedFlags::of(const Cpu& cpu, u32 in_memory) const {
    // At the top of a dword, a byte or a word gives the same CF, ZF, SF and OF.
    const auto value = [&](std::size_t index) {
        const lifter::Operand& operand = setter->operands[index];
        const u32 low = operand.is_memory()     ? in_memory
                        : operand.is_register() ? register_value(cpu, operand.reg)
                                                : operand.value;
        return low << (32 - setter->operands[0].bits);
    };
    Flags flags = cpu.flags;
    if (comparison_ == Comparison::difference) {
        cmp(flags, value(0), value(1));
    } else {
        test(flags, value(0), value(comparison_ == Comparison::common_bits ? 1 : 0));
    }
    return flags;
}

Flags ImpliedFlags::of(const Cpu& cpu, const Space& space) const {
    return of(cpu, memory ? space.number_at(memory->evaluate(RegistersOf{cpu}), memory->size()).value_or(0) : 0);
}

} // namespace podlift::harness
