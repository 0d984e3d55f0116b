#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/faults/fault.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;
using lifter::Operation;
using enum lifter::X87Form::Operands;

constexpr unsigned precision_field = 0x300, bits_53 = 0x200, bits_64 = 0x300;
constexpr unsigned rounding_field = 0xc00, chop = 0xc00;

bool is_one_of(std::string_view method, std::initializer_list<std::string_view> methods) {
    return std::ranges::count(methods, method) != 0;
}

void ignore_precision(x87::State& fpu) {
    fpu.control = (fpu.control & ~precision_field) | (x87::precision_of(fpu.control) == 64 ? bits_53 : bits_64);
}

void use_single_precision(x87::State& fpu) { fpu.control &= ~precision_field; }

void truncate(x87::State& fpu) {
    fpu.control = (fpu.control & ~rounding_field) | ((fpu.control & rounding_field) == chop ? 0 : chop);
}

// The register that takes the result keeps its value.
Tamper::Alter leaving(const std::vector<unsigned>& slots) {
    return [slots](const TamperedState& before, TamperedState& after) {
        for (const unsigned slot : slots)
            after.cpu.fpu.registers[before.cpu.fpu.physical(slot)] = before.cpu.fpu.st(slot);
    };
}

void swap_order(bool is_in_flags, Cpu& cpu) {
    if (is_in_flags && !cpu.flags.zf) cpu.flags.cf = !cpu.flags.cf;
    if (!is_in_flags && (cpu.fpu.status & x87::status::c3) == 0) cpu.fpu.status ^= x87::status::c0;
}

Tamper::Alter swapping(const Operation& instruction, const X87Step& step) {
    const std::string_view method = step.form->method;
    if (step.slot == 0) return {};
    if (is_one_of(method, {"compare", "compare_unordered"})) {
        return [is_in_flags = step.form->operands == flags_compare](const TamperedState&, TamperedState& after) {
            swap_order(is_in_flags, after.cpu);
        };
    }
    if (is_one_of(method, {"scale", "prem", "prem1", "patan", "yl2x", "yl2xp1"}))
        return again(step, [](x87::State& fpu) { std::swap(fpu.st(0), fpu.st(1)); });

    constexpr Kind reverses[][2] = {{Kind::fsub, Kind::fsubr},   {Kind::fsubp, Kind::fsubrp},
                                    {Kind::fisub, Kind::fisubr}, {Kind::fdiv, Kind::fdivr},
                                    {Kind::fdivp, Kind::fdivrp}, {Kind::fidiv, Kind::fidivr}};
    for (const auto& [one, other] : reverses) {
        if (instruction.kind != one && instruction.kind != other) continue;
        Operation reversed = instruction;
        reversed.kind = instruction.kind == one ? other : one;
        return again(*X87Step::of(reversed), [](x87::State&) {});
    }
    return {};
}

Tamper::Alter loading_unsigned(u32 size) {
    return [size](const TamperedState& before, TamperedState& after) {
        u64 value = 0;
        std::memcpy(&value, before.operand.data(), size);
        const int zeros = std::countl_zero(value);
        if (value != 0) after.cpu.fpu.st(0) = {value << zeros, static_cast<u16>(16383 + 63 - zeros)};
    };
}

bool is_wider_than(int bits, std::span<const u16> control_words) {
    return std::ranges::any_of(control_words, [&](u16 word) { return x87::precision_of(word) > bits; });
}

// Arithmetic leaves nothing for a store to round if the format is as wide as every control word.
bool store_rounds(const X87Step& step, std::span<const u16> control_words) {
    if (step.form->method != "store" || !step.memory) return false;
    const int bits = step.form->operands != real ? 0
                     : step.memory->size() == 4  ? 24
                     : step.memory->size() == 8  ? 53
                                                 : 64;
    return is_wider_than(bits, control_words);
}

bool is_arithmetic(const X87Step& step) {
    return step.form->operands == real_arithmetic || step.form->operands == integer_arithmetic;
}

} // namespace

Tamper::Alter again(const X87Step& step, const std::function<void(x87::State&)>& prepare) {
    return [step, prepare](const TamperedState& before, TamperedState& after) {
        TamperedState changed = before;
        prepare(changed.cpu.fpu);
        try {
            step.apply(changed.cpu, changed.operand);
        } catch (const x87::UnmaskedException&) {
            return;
        }
        changed.cpu.fpu.control = after.cpu.fpu.control;
        after.cpu.fpu = changed.cpu.fpu;
        after.operand = changed.operand;
    };
}

void add_x87_faults(const Operation& instruction, std::span<const u16> control_words, std::vector<Fault>& faults) {
    const auto step = X87Step::of(instruction);
    if (!step) return;
    const std::string_view method = step->form->method;
    const auto add = [&](const char* kind, const char* what, const Tamper::Alter& alter) {
        if (alter) faults.push_back({kind, what, {{instruction, alter}}});
    };
    add("swapped", "has its operands swapped", swapping(instruction, *step));
    if (instruction.kind == Kind::fild)
        add("signedness", "has the other signedness", loading_unsigned(step->memory->size()));
    if (method == "rndint") add("rounding", "does not round", leaving({0}));
    if (store_rounds(*step, control_words)) add("rounding", "truncates instead of rounding", again(*step, truncate));

    if (is_arithmetic(*step) && is_wider_than(24, control_words))
        add("single", "is computed as a float", again(*step, use_single_precision));

    const bool into_slot = instruction.computes_into_named_register();
    if (is_arithmetic(*step)) add("skipped", "is left out", leaving({into_slot ? *step->slot : 0}));
    if (is_one_of(method, {"abs", "chs", "sqrt", "sin", "cos", "f2xm1", "scale", "prem", "prem1"}))
        add("skipped", "is left out", leaving({0}));
    if (step->stores && method == "store")
        add("skipped", "is left out",
            [](const TamperedState& before, TamperedState& after) { after.operand = before.operand; });
    if (method == "xch" && step->slot != 0) add("skipped", "is left out", leaving({0, step->slot.value_or(1)}));
}

std::optional<Tamper> ignoring_precision(const Operation& instruction) {
    const auto step = X87Step::of(instruction);
    if (!step || (!is_arithmetic(*step) && step->form->method != "sqrt")) return std::nullopt;
    return Tamper(instruction, again(*step, ignore_precision));
}

} // namespace podlift::harness
