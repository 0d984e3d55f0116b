#include "lifter/emit/transfers.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "lifter/image/dispatcher.hpp"

namespace podlift::lifter {
namespace {

// It has code of its own, and control leaves that only by a return or a fault.
bool is_leaf(const Program& program, const Function& function) {
    return function.callees.empty() && function.tail_callees.empty() &&
           std::ranges::all_of(function.body, [&](Address address) {
               const Site& site = program.sites.at(address);
               return site.instruction && site.flow != Flow::call && !site.is_open;
           });
}

std::string far_pointer(const OperandText& operands) {
    if (operands.memory() != nullptr)
        return fmt::format("far_pointer{}(mem, {})", operands.stack_width(), operands.address());
    const Operand& pointer = operands.instruction.operands[0];
    return fmt::format("FarPointer{{{:#x}, {:#x}}}", pointer.value, pointer.selector);
}

} // namespace

std::string near_target(const Site& site, const OperandText& operands) {
    const auto direct = operands.instruction.direct_target();
    if (!direct) return operands[0];
    return site.patched_immediate ? operands.patched_target() : fmt::format("{:#x}", *direct);
}

std::string Transfers::statement(const Site& site, const OperandText& operands) {
    const Operation& instruction = operands.instruction;
    switch (site.flow) {
    case Flow::ret: return ret(site, operands);
    case Flow::branch: return jump(site, operands);
    case Flow::call:
        if (site.continues) return call(site, operands);
        return fmt::format("{}\nreturn cpu.jump({:#x}); // not known to come back", call(site, operands),
                           instruction.next());
    default:
        if (instruction.flow() != Flow::call) return jump(site, operands);
        return fmt::format("stack.push({:#x}); {}", instruction.next(), jump(site, operands));
    }
}

std::string Transfers::divide_error(const Site& site, const OperandText& operands) {
    const unsigned bits = operands.instruction.operands[0].bits;
    const char* const dividend = bits == 8 ? "ah, al" : bits == 16 ? "dx, ax" : "edx, eax";
    const std::string raise =
        fmt::format("cpu.raise_divide_error({}, {})", names_.function(dispatcher::entry), operands[0]);
    return fmt::format("if ({}_fails({}, {}) && has_handler(mem)) {}", operands.instruction.name(), dividend,
                       operands[0], dispatch(site, raise));
}

std::string Transfers::go_to(Address target) {
    if (!function_.body.contains(target)) return fmt::format("return cpu.tail_call({});", names_.function(target));
    if (!part_.body.contains(target))
        return fmt::format("return cpu.go_on({}, {:#x});", names_.part(function_.entry, target), target);
    labels_.insert(target);
    return fmt::format("goto loc_{:x};", target);
}

std::string Transfers::call(const Site& site, const OperandText& operands) const {
    const Operation& instruction = operands.instruction;
    const Address next = instruction.next();
    if (instruction.operand_width == 16) {
        // The target is below 64 KiB, where nothing is mapped.
        const bool far = instruction.is_far;
        return fmt::format("{{ const Address target = {}; stack.{}<u16>({:#x}); return cpu.jump(target); }}",
                           far ? fmt::format("far_target({})", far_pointer(operands)) : near_target(site, operands),
                           far ? "push_far" : "push", next & 0xffff);
    }
    if (instruction.is_far) return fmt::format("cpu.call_far({}, {:#x});", far_pointer(operands), next);
    if (const auto callee = instruction.direct_target(); callee && !site.patched_immediate) {
        const std::string& name = names_.function(*callee);
        if (site.resumes) return fmt::format("cpu.call({}, {:#x}, {:#x});", name, next, *site.resumes);
        if (site.may_be_passed) return fmt::format("if (!cpu.try_call({}, {:#x})) return;", name, next);
        const bool needs_no_flags = facts_.flags.at(site.address).kept == 0;
        const bool is_cheap = needs_no_flags && is_leaf(facts_.program, facts_.program.functions.at(*callee));
        return fmt::format("cpu.{}({}, {:#x});", is_cheap ? "call_leaf" : "call", name, next);
    }
    return fmt::format("cpu.call_address({}, {:#x});", near_target(site, operands), next);
}

std::string Transfers::jump(const Site& site, const OperandText& operands) {
    if (operands.instruction.is_far) return dispatch(site, fmt::format("far_target({})", far_pointer(operands)));
    const auto direct = operands.instruction.direct_target();
    return direct && !site.patched_immediate ? go_to(*direct) : dispatch(site, near_target(site, operands));
}

std::string Transfers::ret(const Site& site, const OperandText& operands) {
    const Operation& instruction = operands.instruction;
    const std::string pops = instruction.visible().empty() ? "" : operands[0];
    const std::string width = operands.stack_width();
    if (instruction.kind != Kind::ret)
        return dispatch(site, fmt::format("pop_interrupt_return{}(stack, flags)", width));
    if (instruction.is_far)
        return dispatch(site, fmt::format("pop_far_return{}(stack, {})", width, pops.empty() ? "0" : pops));
    if (site.targets.empty() && width.empty()) return fmt::format("return cpu.ret({});", pops);
    return dispatch(site, fmt::format("stack.pop_return{}({})", width, pops));
}

// Targets in other functions are found by the machine.
std::string Transfers::dispatch(const Site& site, const std::string& target) {
    std::string cases;
    for (const Address label : site.targets) {
        if (function_.body.contains(label)) cases += fmt::format("    case {:#x}: {}\n", label, go_to(label));
    }
    if (cases.empty()) return fmt::format("return cpu.jump({});", target);
    return fmt::format("switch (const Address target = {}) {{\n{}    default: return cpu.jump(target);\n}}", target,
                       cases);
}

} // namespace podlift::lifter
