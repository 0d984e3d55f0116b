#include "harness/inputs/automatic/tracer.hpp"

#include <algorithm>

namespace podlift::harness::automatic {

using End = Trace::End;

Trace Tracer::run(const Case& start, std::vector<Input> registers, Supplier supplier, u64 step_limit) {
    ++run_;
    trace_ = {.inputs = std::move(registers)};
    supplier_ = std::move(supplier);
    step_limit_ = step_limit;
    entry_esp_ = start.cpu.esp;
    shadow_.clear();
    shadow_.write(entry_esp_, 4, {});
    registers_ = {};
    for (std::size_t i = 0; i < trace_.inputs.size(); ++i)
        registers_.write(ShadowRegisters::all_of(trace_.inputs[i].location), Taint(i));
    fpu_ = {};
    x87_depth_ = 0;
    condition_ = {};
    last_steady_ = {};
    table_index_ = {};
    table_step_ = 0;
    right_letters_ = 0;
    visited_.clear();
    branch_ = nullptr;
    fall_through_ = 0;
    departure_ = {};
    looked_up_.clear();
    has_stored_into_code_ = has_called_back_ = false;

    engine_.load(start);
    const Result result = engine_.execute(2 * step_limit, this);
    const Reason reason = result.outcome.reason;
    if (trace_.returned() && reason != Reason::returned) {
        trace_.end = reason == Reason::budget   ? End::runaway
                     : reason == Reason::divide ? End::bad_division
                                                : End::stopped;
        if (trace_.end != End::bad_division) trace_.suspects = {};
        const bool has_left = result.cpu.eip != address_;
        if (!departure_.empty() && has_left && !is_foreseen(address_, result.cpu.eip))
            end_with(End::astray, departure_, result.cpu.eip);
    }
    finish();
    return std::move(trace_);
}

bool Tracer::before(Address address, const Paused& engine) {
    if (++trace_.steps > step_limit_) return end_with(End::runaway, {});
    if (!departure_.empty() && !is_foreseen(address_, address)) {
        trace_.is_anchored = true;
        return end_with(End::astray, departure_, address);
    }
    departure_ = {};
    paused_ = &engine;
    address_ = address;
    if (branch_ != nullptr) {
        ++std::exchange(branch_, nullptr)->events[address == fall_through_ ? Feature::fell_through : Feature::jumped];
    } else if (address != fall_through_) {
        site_at(address).events[Feature::arrived] = 1;
    }
    const TaintRule& rule = code_.at(address);
    fall_through_ = rule.next;
    if (rule.action == TaintRule::Action::string) return follow_string(rule);

    for (const TaintOperand& operand : rule.operands) {
        if (operand.kind != TaintOperand::Kind::memory) continue;
        const Address place = operand.formula->evaluate(engine);
        if (operand.is_read) source_ = place;
        if (operand.is_written) destination_ = place;
        if (!prepare(operand, place, operand.size)) return false;
    }
    const bool branches = rule.action == TaintRule::Action::branch || rule.action == TaintRule::Action::counted_branch;
    if (rule.action == TaintRule::Action::transfer || (branches && has_stored_into_code_)) note_departure(rule);
    if (rule.action == TaintRule::Action::transfer) return follow_transfer(rule);
    follow(rule);
    return true;
}

Tracer::SiteCounts& Tracer::site_at(Address address) {
    SiteCounts& site = sites_.find_or_make(address, [] { return SiteCounts(); });
    if (site.run != run_) {
        site = {run_, address};
        visited_.push_back(&site);
    }
    return site;
}

void Tracer::finish() {
    // An outer loop may have had few turns, and one that is stuck makes none.
    const auto has_looped = [](const Input& input) { return input.turns >= long_loop && input.kind != Kind::pointer; };
    if (trace_.end == End::runaway && std::ranges::none_of(trace_.inputs, has_looped)) {
        trace_.has_fixed_loop = true;
        for (const Term& term : last_steady_.terms()) trace_.inputs[term.input].turns = long_loop;
    }
    for (const SiteCounts* site : visited_) {
        for (const auto event : {Feature::arrived, Feature::fell_through, Feature::jumped, Feature::met_equal}) {
            const u32 times = site->events[event];
            if (times == 0) continue;
            trace_.features.push_back({site->address, event});
            if (times > 1 && event != Feature::met_equal)
                trace_.features.push_back({site->address, event, static_cast<u8>(times < 4 ? 1 : times < 16 ? 2 : 3)});
        }
    }
}

bool Tracer::end_with(End end, const Taint& suspects, Address address) {
    trace_.end = end;
    trace_.suspects = use(suspects);
    trace_.address = address;
    return false;
}

} // namespace podlift::harness::automatic
