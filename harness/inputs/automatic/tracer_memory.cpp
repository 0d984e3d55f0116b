#include <algorithm>
#include <cstring>

#include "harness/inputs/automatic/callbacks.hpp"
#include "harness/inputs/automatic/tracer.hpp"
#include "lifter/image/c_library.hpp"
#include "lifter/image/dispatcher.hpp"
#include "runtime/exceptions.hpp"

// The tracer's part that deals with addresses.
namespace podlift::harness::automatic {
namespace {

using End = Trace::End;
using Place = RoleKey::Place;

constexpr std::size_t max_inputs = 30'000;
constexpr u32 argument_bytes = 256;
constexpr RegisterPart ecx = RegisterPart::of(lifter::reg::ecx);

} // namespace

bool Tracer::prepare(const TaintOperand& operand, Address address, u32 size) {
    const Taint taint = use(address_taint(operand));
    if (!memory_.can_access(address, size, operand.is_written)) {
        trace_.is_anchored = is_anchored(operand, address, taint);
        return end_with(End::bad_access, taint, memory_.can_read(address, 1) ? address + size - 1 : address);
    }
    if (operand.is_written && memory_.is_executable(address) && is_code(address)) {
        has_stored_into_code_ = true;
        const Taint origin = taint + origin_of_code_address(operand.base.read(*paused_));
        if (!origin.empty() || overruns_into_code(operand, address)) {
            trace_.is_anchored = true;
            return end_with(End::astray, origin);
        }
    }
    if (operand.is_read && size == 4 && !taint.empty()) note_code_address(address, taint);
    if (operand.index_shift == 2 && !taint.empty()) {
        const u32 index = operand.index.read(*paused_);
        table_index_ = {0, index, index ^ 1, 4, registers_.read(operand.index)};
        table_step_ = trace_.steps;
    }
    if (operand.is_read) supply(operand, address, size);
    return true;
}

void Tracer::supply(const TaintOperand& operand, Address address, u32 size) {
    for (u32 offset = 0; offset < size; ++offset) {
        if (!shadow_.is_untouched(address + offset)) continue;
        Input input{.location = address + offset, .role = {Place::loaded, address_, offset & ~3U}};
        input.follows_callback = has_called_back_;
        u32 room = std::min(size - offset, 4 - offset % 4);
        if (const u32 position = input.location - entry_esp_ - 4; position < argument_bytes) {
            input.role = {Place::stack, position / 4};
            if (shadow_.is_untouched(input.location - position % 4)) input.location -= position % 4;
            room = 4 - (input.location - entry_esp_) % 4;
        } else if (operand.base.mask == 0 && operand.index.mask == 0) {
            input.role = {Place::global, input.location};
        }
        for (input.size = 1; input.size < room && shadow_.is_untouched(input.location + input.size);) ++input.size;
        std::memcpy(&input.value, memory_.host(input.location), input.size);

        if (trace_.inputs.size() == max_inputs || !memory_.can_write(input.location, input.size) || !supplier_(input)) {
            shadow_.write(input.location, input.size, {});
            continue;
        }
        if (input.source != Input::Source::given) std::memcpy(memory_.host(input.location), &input.value, input.size);
        shadow_.write(input.location, input.size, Taint(trace_.inputs.size()));
        trace_.inputs.push_back(input);
    }
}

bool Tracer::is_anchored(const TaintOperand& operand, Address address, const Taint& taint) const {
    Address rest = address;
    for (const Term& term : taint.terms()) {
        const Input& input = trace_.inputs[term.input];
        if (term.form != Term::Form::whole || term.shift < 0 || input.kind == Kind::pointer) continue;
        rest -= (term.negated ? 0 - input.value : input.value) << term.shift;
    }
    const std::array<Address, 4> parts{rest, operand.value, operand.base.read(*paused_),
                                       operand.index_shift == 0 ? operand.index.read(*paused_) : 0};
    return std::ranges::any_of(parts, [&](Address part) { return memory_.can_read(part, 1); });
}

bool Tracer::is_code(Address address) const {
    return image_.import_at(address) != nullptr || address - return_address < page_size ||
           image_.in_code_section(address) || lifter::is_c_library_code(address) ||
           lifter::dispatcher::contains(address);
}

Taint Tracer::address_taint(const TaintOperand& operand) const {
    const Taint base = registers_.read(operand.base);
    return operand.index.mask == 0 ? base : base + registers_.read(operand.index).shifted(operand.index_shift);
}

Taint Tracer::read(const TaintOperand& operand) {
    switch (operand.kind) {
    case TaintOperand::Kind::general: return registers_.read(operand.part);
    case TaintOperand::Kind::memory: return shadow_.read(source_, operand.size);
    case TaintOperand::Kind::fpu: return fpu_;
    default: return {};
    }
}

void Tracer::write(const TaintOperand& operand, const Taint& taint) {
    if (operand.kind == TaintOperand::Kind::general) registers_.write(operand.part, taint);
    if (operand.kind == TaintOperand::Kind::fpu) fpu_ = taint;
    if (operand.kind != TaintOperand::Kind::memory) return;
    const bool is_in_frame = entry_esp_ + argument_bytes - destination_ < 0x10000;
    shadow_.write(destination_, operand.size, is_in_frame ? taint : use(taint));
}

u32 Tracer::value_of(const TaintOperand& operand) const {
    if (operand.kind == TaintOperand::Kind::general) return operand.part.read(*paused_);
    if (operand.kind != TaintOperand::Kind::memory) return operand.value;
    u32 value = 0;
    std::memcpy(&value, memory_.host(source_), std::min(operand.size, 4U));
    return value;
}

bool Tracer::follow_string(const TaintRule& rule) {
    Cpu cpu;
    paused_->read_integers(cpu);
    const Taint counter = rule.is_repeated ? use(registers_.read(ecx)) : Taint();
    const u32 count = rule.is_repeated ? cpu.ecx : 1;
    if (!rule.stops_early) {
        for (const Term& term : counter.terms()) trace_.inputs[term.input].turns += std::min(count, 1U << 20);
    }
    const TaintOperand &first = rule.operands[0], &second = rule.operands[1];
    const Address first_start = first.formula ? first.formula->evaluate(*paused_) : 0;
    const Address second_start = second.formula ? second.formula->evaluate(*paused_) : 0;
    const auto reach = [&](const TaintOperand& operand, Address place) {
        (operand.is_written ? destination_ : source_) = place;
        return operand.kind != TaintOperand::Kind::memory || prepare(operand, place, operand.size);
    };
    for (u32 i = 0; i < count; ++i) {
        if (i > 0 && ++trace_.steps > step_limit_) return end_with(End::runaway, {});
        const u32 offset = (cpu.flags.df ? 0 - i : i) * first.size;
        if (!reach(second, second_start + offset)) return false;
        const Taint source = read(second);
        const u32 right = value_of(second);
        if (!reach(first, first_start + offset)) return false;
        if (!rule.stops_early) {
            write(first, source);
            continue;
        }
        condition_ = {{0, value_of(first), right, first.size, use(read(first) + source.negated()), true}};
        if (!rule.is_repeated) break;
        note_condition(condition_.comparison);
        if ((condition_.comparison.left == right) != rule.repeats_while_equal) break;
    }
    if (rule.is_repeated && !rule.stops_early) registers_.write(ecx, {});
    return true;
}

// A jump through a table is a branch that is never done with.
void Tracer::note_switch() {
    note_condition(table_index_);
    site_at(address_).events[Feature::jumped] = 1;
}

bool Tracer::follow_transfer(const TaintRule& rule) {
    const TaintOperand& operand = rule.operands.front();
    if (operand.kind != TaintOperand::Kind::immediate) {
        const Address target = value_of(operand);
        const Taint taint = use(read(operand));
        if (rule.is_jump && trace_.steps - table_step_ < 4) note_switch();
        if (target == unhandled_exception) return true;
        has_called_back_ |= is_callback(target);
        const bool is_input = !is_callback(target) && std::ranges::any_of(taint.terms(), [&](const Term& term) {
            return term.is_unchanged() && trace_.inputs[term.input].source != Input::Source::given &&
                   trace_.inputs[term.input].value == target;
        });
        if (is_input || !memory_.is_executable(target) || !is_code(target)) {
            trace_.is_anchored = !is_input;
            if (const lifter::Site* site = program_ == nullptr ? nullptr : program_->find(address_))
                trace_.expected_pops = site->expected_pops;
            // The routine has put code at a place of its own choosing, and a case is to show that.
            if (taint.empty() && memory_.is_executable(target) && !shadow_.is_untouched(target))
                return end_with(End::stopped, {}, target);
            return end_with(memory_.is_executable(target) ? End::astray : End::bad_target,
                            is_input || !operand.formula ? taint : taint + address_taint(operand), target);
        }
    }
    if (rule.operands.back().is_written) write(rule.operands.back(), {});
    return true;
}

} // namespace podlift::harness::automatic
