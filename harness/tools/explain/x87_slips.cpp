#include <cstring>
#include <deque>

#include "harness/tools/explain/slips.hpp"
#include "x87/soft/operations.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using lifter::Operation;
using x87::Float80;
using enum lifter::X87Form::Operands;
namespace soft = x87::soft;
using Arithmetic = x87::Operation;

// The fields of the control word that a hand port gets wrong if it uses the host's arithmetic.
struct WrongMode {
    const char* kind;
    const char* what;
    unsigned mask, bits;
};

constexpr WrongMode wrong_modes[] = {
    {"rounding", "ignores the rounding mode, and rounds to nearest", 0xc00, 0x000},
    {"rounding", "ignores the rounding mode, and truncates", 0xc00, 0xc00},
    {"rounding", "ignores the rounding mode, and rounds down", 0xc00, 0x400},
    {"precision", "is computed as a double", 0xf00, 0x200},
    {"single", "is computed as a float", 0xf00, 0x000},
    {"precision", "is computed as a long double", 0xf00, 0x300},
};

bool is_arithmetic(const X87Step& step) {
    return step.form->operands == real_arithmetic || step.form->operands == integer_arithmetic;
}

void add_wrong_modes(const std::vector<const Operation*>& instructions, std::vector<Slip>& slips) {
    for (const WrongMode& mode : wrong_modes) {
        const Slip none{mode.kind, mode.what};
        Slip sums = none, stores = none, all = none;
        for (const Operation* instruction : instructions) {
            const X87Step step = *X87Step::of(*instruction);
            const bool computes = is_arithmetic(step) || step.form->method == "sqrt";
            const bool converts = (step.form->method == "store" && step.memory) || step.form->method == "rndint";
            if (!computes && !converts) continue;
            const Tamper tamper(*instruction, again(step, [&mode](x87::State& fpu) {
                fpu.control = (fpu.control & ~mode.mask) | mode.bits;
            }));
            Slip alone = none;
            for (Slip* slip : {&alone, computes ? &sums : &stores, &all}) {
                slip->addresses.push_back(instruction->address);
                slip->tampers.push_back(tamper);
            }
            slips.push_back(std::move(alone));
        }
        for (Slip* slip : {&sums, &stores, &all}) {
            if (slip->addresses.size() > 1) slips.push_back(std::move(*slip));
        }
    }
}

Float80 negated(Float80 value) { return {value.significand, static_cast<u16>(value.sign_exponent ^ soft::sign_bit)}; }

// One run of an arithmetic instruction. A difference is a sum with the second term negated.
struct Term {
    Arithmetic operation = Arithmetic::add;
    Float80 left, right, result;
};

// Reads and changes what one arithmetic instruction computes.
class Calculation {
public:
    explicit Calculation(const Operation& instruction)
        : step_(*X87Step::of(instruction)),
          to_(instruction.computes_into_named_register() ? *step_.slot : 0),
          operation(step_.form->method == "mul"             ? Arithmetic::mul
                    : step_.form->method.starts_with("div") ? Arithmetic::div
                                                            : Arithmetic::add) {}

    Term term(const TamperedState& before, const TamperedState& after) const {
        const x87::State& fpu = before.cpu.fpu;
        Term term{operation, fpu.st(to_), source(before), after.cpu.fpu.registers[fpu.physical(to_)]};
        if (step_.form->method.ends_with('r')) std::swap(term.left, term.right);
        if (step_.form->method.starts_with("sub")) term.right = negated(term.right);
        return term;
    }

    void give(Float80 result, const TamperedState& before, TamperedState& after) const {
        after.cpu.fpu.registers[before.cpu.fpu.physical(to_)] = result;
    }

private:
    template <class Format>
    static Float80 widened(const TamperedState& state) {
        Format value{};
        std::memcpy(static_cast<void*>(&value), state.operand.data(), sizeof value);
        return soft::pack(soft::unpack(value));
    }

    Float80 source(const TamperedState& state) const {
        if (!step_.memory) return state.cpu.fpu.st(to_ == 0 ? *step_.slot : 0);
        if (step_.form->operands == integer_arithmetic)
            return step_.memory->size() == 2 ? widened<i16>(state) : widened<i32>(state);
        return step_.memory->size() == 4 ? widened<x87::Float32>(state) : widened<x87::Float64>(state);
    }

    X87Step step_;
    unsigned to_;

public:
    Arithmetic operation;
};

// Computes with the rounding that is in force.
struct Calculator {
    Float80 operator()(Arithmetic operation, Float80 a, Float80 b) const {
        soft::Context context{control};
        return soft::calculate(context, operation, soft::unpack(a), soft::unpack(b));
    }

    unsigned control;
};

// Another way to compute `earlier OPERATION other`, from the two operands of the earlier calculation.
struct Rewriting {
    const char* kind;
    const char* what;
    Arithmetic operation, of_earlier;
    Float80 (*compute)(const Calculator&, const Term& earlier, Float80 other);
};

template <Arithmetic Op, bool JoinsRight>
Float80 regrouped(const Calculator& calculate, const Term& earlier, Float80 other) {
    return calculate(Op, JoinsRight ? earlier.left : earlier.right,
                     calculate(Op, JoinsRight ? earlier.right : earlier.left, other));
}

Float80 divided(const Calculator& calculate, const Term& quotient, Float80 other) {
    return calculate(Arithmetic::div, calculate(Arithmetic::mul, quotient.left, other), quotient.right);
}

constexpr Rewriting rewritings[] = {
    {"reordered", "adds in another order: a + (b + c) for (a + b) + c", Arithmetic::add, Arithmetic::add,
     regrouped<Arithmetic::add, true>},
    {"reordered", "adds in another order: (a + c) + b for (a + b) + c", Arithmetic::add, Arithmetic::add,
     regrouped<Arithmetic::add, false>},
    {"reordered", "multiplies in another order: a * (b * c) for (a * b) * c", Arithmetic::mul, Arithmetic::mul,
     regrouped<Arithmetic::mul, true>},
    {"reordered", "multiplies in another order: (a * c) * b for (a * b) * c", Arithmetic::mul, Arithmetic::mul,
     regrouped<Arithmetic::mul, false>},
    {"division", "divides, in the place of multiplying by a reciprocal", Arithmetic::mul, Arithmetic::div, divided},
};

// An operand is traced to an earlier calculation by its value, wherever it has been kept in between.
Slip rewritten(const Rewriting& rewriting, const Operation& instruction,
               const std::vector<const Operation*>& arithmetic) {
    constexpr std::size_t remembered = 16;
    const auto history = std::make_shared<std::deque<Term>>();
    const auto alter = [&rewriting, history, own = Calculation(instruction)](const TamperedState& before,
                                                                             TamperedState& after) {
        const Term term = own.term(before, after);
        for (Term earlier : *history) {
            const bool is_subtracted = earlier.operation == Arithmetic::add && term.right == negated(earlier.result);
            if (is_subtracted) earlier = {earlier.operation, negated(earlier.left), negated(earlier.right), term.right};
            if (earlier.result != term.left && earlier.result != term.right) continue;
            const Float80 other = earlier.result == term.left ? term.right : term.left;
            return own.give(rewriting.compute({before.cpu.fpu.control}, earlier, other), before, after);
        }
    };
    Slip slip{rewriting.kind, rewriting.what, {instruction.address}, {{instruction, alter}}};
    for (const Operation* each : arithmetic) {
        const Calculation earlier(*each);
        if (earlier.operation != rewriting.of_earlier || each == &instruction) continue;
        slip.tampers.emplace_back(*each, [history, earlier](const TamperedState& before, TamperedState& after) {
            history->push_front(earlier.term(before, after));
            history->resize(std::min(history->size(), std::size_t{remembered}));
        });
    }
    return slip;
}

// x / y as x * (1 / y), and x * 0.1 as x / 10.
Slip with_reciprocal(const Operation& instruction) {
    const Calculation own(instruction);
    const auto alter = [own](const TamperedState& before, TamperedState& after) {
        const Term term = own.term(before, after);
        const Calculator calculate{before.cpu.fpu.control};
        const Float80 reciprocal = calculate(Arithmetic::div, soft::one(false), term.right);
        if (term.operation == Arithmetic::div)
            return own.give(calculate(Arithmetic::mul, term.left, reciprocal), before, after);
        soft::Context nearest{lifter::linux_control_word};
        own.give(calculate(Arithmetic::div, term.left, soft::round_to_whole(nearest, soft::unpack(reciprocal))), before,
                 after);
    };
    return {"division",
            own.operation == Arithmetic::div
                ? "multiplies by a reciprocal, in the place of dividing"
                : "divides by a whole number, in the place of multiplying by its reciprocal",
            {instruction.address},
            {{instruction, alter}}};
}

} // namespace

void add_x87_slips(const std::vector<const Operation*>& instructions, std::vector<Slip>& slips) {
    // Each rewriting has a tamper for every other calculation, so their number grows with the square of this.
    constexpr std::size_t most_for_rewritings = 200;
    add_wrong_modes(instructions, slips);
    std::vector<const Operation*> arithmetic = instructions;
    std::erase_if(arithmetic, [](const Operation* each) { return !is_arithmetic(*X87Step::of(*each)); });
    for (const Operation* instruction : arithmetic) {
        const Arithmetic operation = Calculation(*instruction).operation;
        if (operation != Arithmetic::add) slips.push_back(with_reciprocal(*instruction));
        for (const Rewriting& rewriting : rewritings) {
            if (rewriting.operation == operation && arithmetic.size() <= most_for_rewritings)
                slips.push_back(rewritten(rewriting, *instruction, arithmetic));
        }
    }
}

} // namespace podlift::harness
