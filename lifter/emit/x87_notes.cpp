#include "lifter/emit/x87_notes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

using enum X87Form::Operands;

// A letter for each value, the top first.
using Stack = std::string;

constexpr std::size_t registers = 8;

class Notes {
public:
    Notes(const Program& program, const Function& function) : program_(program), function_(function) {}

    std::map<Address, std::string> find() {
        Stack inputs;
        for (int i = 0; function_.x87_depth && i < function_.x87_depth->inputs; ++i) inputs += fresh_letter(inputs);
        reach(function_.entry, inputs);
        while (!waiting_.empty()) {
            const Address address = waiting_.extract(waiting_.begin()).value();
            const Site& site = program_.sites.at(address);
            std::optional<Stack> stack = before_.at(address);
            notes_.erase(address);
            if (stack) stack = after(site, *stack);
            for (const Address next : site.successors()) reach(next, stack);
        }
        return std::move(notes_);
    }

private:
    // Where ways meet, the values keep the letters of the first.
    void reach(Address address, const std::optional<Stack>& stack) {
        if (!function_.body.contains(address)) return;
        const auto [known, is_new] = before_.emplace(address, stack);
        const bool is_lost = known->second && (!stack || stack->size() != known->second->size());
        if (is_lost) known->second.reset();
        if (is_new || is_lost) waiting_.insert(address);
    }

    // A letter comes back as late as possible. m is for memory, and l and o look like digits.
    char fresh_letter(const Stack& stack) {
        constexpr std::string_view letters = "abcdefghijknpqrstuvwxyz";
        while (stack.find(letters[used_letters_ % letters.size()]) != Stack::npos) ++used_letters_;
        return letters[used_letters_++ % letters.size()];
    }

    std::optional<Stack> after(const Site& site, const Stack& stack) {
        if (!site.instruction || site.patched_opcode || site.instruction->is_mmx()) return std::nullopt;
        if (site.flow == Flow::call) return after_call(site, stack);
        const X87Form* const form = x87_form(*site.instruction);
        return form == nullptr ? stack : after_x87(*site.instruction, *form, stack);
    }

    std::optional<Stack> after_call(const Site& site, Stack stack) {
        if (site.is_open || site.targets.size() != 1) return std::nullopt;
        const std::optional<X87Depth>& depth = program_.functions.at(*site.targets.begin()).x87_depth;
        if (!depth || std::cmp_greater(depth->inputs, stack.size())) return std::nullopt;
        stack.erase(0, depth->inputs);
        for (int i = 0; i < depth->inputs + depth->growth; ++i) stack.insert(0, 1, fresh_letter(stack));
        if (depth->inputs != 0 || depth->growth != 0) note(site.address, "", stack);
        return stack.size() > registers ? std::nullopt : std::optional(stack);
    }

    std::optional<Stack> after_x87(const Operation& instruction, const X87Form& form, Stack stack) {
        const std::optional<unsigned> index = x87_register(instruction);
        if (form.needs != X87Form::Needs::nothing && form.own_growth == 0) return std::nullopt;
        if (std::cmp_greater(form.reads, stack.size()) || (index && *index >= stack.size())) return std::nullopt;
        if (form.reads == 0 && form.growth() == 0) return stack;

        std::string effect;
        if (form.operands == real_arithmetic || form.operands == integer_arithmetic) {
            effect = arithmetic(instruction, form.method, stack);
        } else if (form.reads == 0) {
            const char letter = fresh_letter(stack);
            if (index) effect = fmt::format("{} = {}", letter, stack[*index]);
            stack.insert(0, 1, letter);
        } else if (form.method == "xch") {
            std::swap(stack[0], stack[index.value_or(1)]);
        } else if (form.method.starts_with("store") && index) {
            if (*index != 0 && form.pops == 0) effect = fmt::format("{} = {}", stack[*index], stack[0]);
            if (form.pops != 0) std::swap(stack[0], stack[*index]);
        } else if (form.method == "store") {
            effect = fmt::format("m = {}", stack[0]);
        } else if (form.own_growth != 0) {
            form.own_growth > 0 ? stack.insert(0, 1, fresh_letter(stack)) : stack.erase(0, 1);
        }
        stack.erase(0, form.pops);
        if (stack.size() > registers) return std::nullopt;
        note(instruction.address, effect, stack);
        return stack;
    }

    static std::string arithmetic(const Operation& instruction, std::string_view method, const Stack& stack) {
        const std::optional<unsigned> index = x87_register(instruction);
        char to = stack[0], from = index ? stack[*index] : 'm';
        if (instruction.computes_into_named_register()) std::swap(to, from);
        const char sign = method == "add" ? '+' : method == "mul" ? '*' : method.starts_with("sub") ? '-' : '/';
        return method.ends_with('r') ? fmt::format("{0} = {1} {2} {0}", to, from, sign)
                                     : fmt::format("{} {}= {}", to, sign, from);
    }

    void note(Address address, const std::string& effect, const Stack& stack) {
        notes_[address] = fmt::format("{:<9}  [{}]", effect, fmt::join(stack, " "));
    }

    const Program& program_;
    const Function& function_;
    std::map<Address, std::optional<Stack>> before_;
    std::set<Address> waiting_;
    std::map<Address, std::string> notes_;
    std::size_t used_letters_ = 0;
};

} // namespace

std::map<Address, std::string> x87_notes(const Program& program, const Function& function) {
    if (!function.has_x87) return {};
    return Notes(program, function).find();
}

} // namespace podlift::lifter
