#include <algorithm>

#include "harness/inputs/automatic/tracer.hpp"

// The tracer's part that deals with values and conditions.
namespace podlift::harness::automatic {
namespace {

using enum TaintRule::Action;
using enum Term::Form;

constexpr std::size_t max_comparisons = 400, max_misspellings = 64;
constexpr RegisterPart ecx = RegisterPart::of(lifter::reg::ecx), edx = RegisterPart::of(lifter::reg::edx);
constexpr RegisterPart esp = RegisterPart::of(lifter::reg::esp), ebp = RegisterPart::of(lifter::reg::ebp);

bool are_the_same_register(const TaintOperand& a, const TaintOperand& b) {
    return a.kind == TaintOperand::Kind::general && b.kind == a.kind && a.part.number == b.part.number &&
           a.part.shift == b.part.shift;
}

} // namespace

const Taint& Tracer::use(const Taint& taint) {
    for (const Term& term : taint.terms()) trace_.inputs[term.input].is_used = true;
    return taint; // NOLINT(bugprone-return-const-ref-from-parameter): callers use it within the expression
}

void Tracer::follow(const TaintRule& rule) {
    const std::vector<TaintOperand>& operands = rule.operands;
    switch (rule.action) {
    case nothing: return;
    case stub: return registers_.write(ShadowRegisters::all_of(0), {});
    case divide:
        trace_.suspects = value_of(operands[0]) == 0 ? read(operands[0]) : registers_.read(edx);
        return follow_mix(rule);
    case mix: return follow_mix(rule);
    case conditional_move: {
        Cpu cpu;
        paused_->read_integers(cpu);
        note_condition(condition_.comparison);
        if (holds(*rule.condition, cpu.flags)) write(operands[0], read(operands[1]));
        return;
    }
    case move: return write(operands[0], read(operands[1]));
    case exchange: {
        const Taint first = read(operands[0]);
        write(operands[0], read(operands[1]));
        return write(operands[1], first);
    }
    case load_address: return write(operands[0], use(address_taint(operands[1])));
    case push_all:
        for (unsigned i = 0; i < 8; ++i)
            shadow_.write(destination_ + 28 - 4 * i, 4, registers_.read(ShadowRegisters::all_of(i)));
        return;
    case pop_all:
        for (unsigned i = 0; i < 8; ++i)
            registers_.write(ShadowRegisters::all_of(i), shadow_.read(source_ + 28 - 4 * i, 4));
        return;
    case leave: registers_.write(esp, registers_.read(ebp)); return registers_.write(ebp, shadow_.read(source_, 4));
    case counted_branch:
        branch_ = &site_at(address_);
        return note_condition({0, ecx.read(*paused_), 0, 4, use(registers_.read(ecx))});
    case branch: branch_ = &site_at(address_); return note_condition(condition_.comparison);
    case set: note_condition(condition_.comparison); return write(operands[0], {});
    case compare:
    case test: return note_operands(rule);
    case subtract: note_operands(rule); return write(operands[0], result_of(rule));
    default: {
        const Taint result = use(result_of(rule));
        if (rule.sets_flags) {
            // A result in memory is taken to be what is there now.
            const bool is_in_memory = operands[0].kind == TaintOperand::Kind::memory;
            condition_ = {{0, is_in_memory ? value_of(operands[0]) : 0, 0, operands[0].size, result}, operands[0].part};
        }
        write(operands[0], result);
    }
    }
}

Taint Tracer::result_of(const TaintRule& rule) {
    if (rule.action == clear) return {};
    const TaintOperand& first = rule.operands[0];
    const Taint left = read(first);
    if (rule.action == count) return left;
    if (rule.action == negate) return left.negated();

    const TaintOperand& second = rule.operands[1];
    const Taint right = read(second);
    if (rule.action == add) return left + right;
    if (rule.action == subtract) return left + right.negated();
    if (are_the_same_register(first, second) || (left.empty() && right.empty())) return left;
    const u32 value = value_of(second);
    if (rule.action == shift_left) return left.shifted(static_cast<int>(value % 32)) + right.blurred(opaque);
    if (rule.action == shift_right) return left.shifted(-static_cast<int>(value % 32)) + right.blurred(opaque);

    // Aligning a pointer, or filling its low bits, leaves it a pointer.
    const bool keeps_upper_bits = rule.action == mask ? value >= 0xffff0000 : value <= 0xffff;
    if (keeps_upper_bits && right.empty()) return left;
    if (rule.action == mask && right.empty() && value <= 0xffff && first.part.mask == ~0U)
        return registers_.read({first.part.number, 0, value <= 0xff ? 0xffU : 0xffffU});
    return left.blurred(field) + right.blurred(field);
}

void Tracer::follow_mix(const TaintRule& rule) {
    if (rule.is_x87 || rule.loses_x87_depth) follow_x87(rule);
    Taint all;
    for (const TaintOperand& operand : rule.operands) {
        if (operand.is_read) all = all + read(operand).blurred(opaque);
    }
    use(all);
    for (const TaintOperand& operand : rule.operands) {
        if (operand.is_written) write(operand, all);
    }
    if (rule.sets_flags) condition_ = {{.difference = all}};
}

void Tracer::follow_x87(const TaintRule& rule) {
    if (rule.loses_x87_depth) x87_depth_.reset();
    if (x87_depth_) {
        if (*x87_depth_ == 0 && rule.x87_growth > 0) fpu_ = {};
        trace_.x87_inputs = std::clamp(rule.x87_reads - *x87_depth_, trace_.x87_inputs, 8);
        *x87_depth_ += rule.x87_growth;
    }
    for (const TaintOperand& operand : rule.operands) {
        if (rule.reads_real && operand.kind == TaintOperand::Kind::memory && operand.is_read) note_real(operand.size);
    }
}

// Only inputs that lie as they do here are one float. Others are integers that a float was built from.
void Tracer::note_real(u32 width) {
    std::array<Input*, 3> parts{};
    for (u32 offset = 0; offset < width; offset += 4) {
        const Taint part = shadow_.read(source_ + offset, std::min(width - offset, 4U));
        if (part.terms().size() != 1 || part.terms()[0].form == opaque || part.terms()[0].shift != 0) return;
        const Input* const input = parts[offset / 4] = &trace_.inputs[part.terms()[0].input];
        if (input->location != parts[0]->location + offset) return;
    }
    for (u32 offset = 0; offset < width; offset += 4)
        parts[offset / 4]->real = {static_cast<u8>(width), static_cast<u8>(offset)};
}

void Tracer::note_operands(const TaintRule& rule) {
    const TaintOperand &first = rule.operands[0], &second = rule.operands[1];
    const Taint left = use(read(first)), right = use(read(second));
    condition_ = {};
    if (left.empty() && right.empty()) return;
    const u32 all_bits = ~0U >> (32 - 8 * first.size);
    const u32 a = value_of(first), b = value_of(second) & all_bits;
    if (rule.action != test) {
        condition_.comparison = {
            0, a, b, first.size, left + right.negated(), second.kind != TaintOperand::Kind::immediate};
    } else if (are_the_same_register(first, second)) {
        condition_.comparison = {0, a, 0, first.size, left};
    } else {
        const u32 bits = left.empty() ? a : b;
        condition_.comparison = {0, a & b, (a & b) == 0 ? bits : 0, first.size, (left + right).blurred(field)};
    }
}

void Tracer::note_condition(const Comparison& comparison) {
    if (comparison.difference.empty()) return;
    Comparison seen = comparison;
    seen.site = address_;
    if (&comparison == &condition_.comparison && condition_.result.mask != 0)
        seen.left = condition_.result.read(*paused_);
    for (const Term& term : seen.difference.terms()) {
        Input& input = trace_.inputs[term.input];
        input.decides = true;
        input.is_compared_with_zero |= term.is_unchanged() && seen.right == 0 && seen.left == input.value;
    }
    if (seen.is_of_data) note_letter(seen);

    // A loop's test has the same inputs each time, and a new distance to go.
    SiteCounts& site = site_at(address_);
    const u32 distance = seen.left - seen.right;
    if (site.comparisons > 0 && distance != site.distance && seen.difference == site.difference)
        note_turn(seen.difference);
    const auto is_argument = [&](const Term& term) {
        const Input& input = trace_.inputs[term.input];
        return input.role.place != RoleKey::Place::loaded && input.kind != Kind::pointer;
    };
    if (seen.difference == site.difference || std::ranges::all_of(seen.difference.terms(), is_argument))
        last_steady_ = seen.difference;
    site.distance = distance;
    site.difference = seen.difference;
    if (distance == 0) site.events[Feature::met_equal] = 1;
    ++site.comparisons;
    const bool is_sampled = site.comparisons < 8 || std::has_single_bit(site.comparisons);
    if (is_sampled && trace_.comparisons.size() < max_comparisons) trace_.comparisons.push_back(seen);
}

void Tracer::note_letter(const Comparison& comparison) {
    const std::span<const Term> terms = comparison.difference.terms();
    const Term& term = terms.front();
    const Input& input = trace_.inputs[term.input];
    if (terms.size() != 1 || term.form == opaque || term.shift != 0 || input.size != 1) return;
    const u32 change = term.negated ? comparison.left - comparison.right : comparison.right - comparison.left;
    if (change == 0) {
        right_letters_ = 257 * right_letters_ + input.value + 1;
    } else if (trace_.misspellings.size() < max_misspellings) {
        trace_.misspellings.push_back({address_, term.input, static_cast<u8>(input.value + change), right_letters_});
    }
}

void Tracer::note_turn(const Taint& difference) {
    const std::span<const Term> terms = difference.terms();
    for (const Term& term : terms) ++trace_.inputs[term.input].turns;
    if (terms.size() != 2 || terms[0].negated == terms[1].negated) return;
    if (std::ranges::any_of(terms, [](const Term& term) { return term.form != whole || term.shift != 0; })) return;
    for (const unsigned i : {0, 1}) {
        if (trace_.inputs[terms[i].input].kind == Kind::pointer)
            trace_.inputs[terms[1 - i].input].walked_from = terms[i].input;
    }
}

} // namespace podlift::harness::automatic
