#include "harness/inputs/automatic/roles.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace podlift::harness::automatic {
namespace {

using End = Trace::End;

constexpr int count_bits = 10, min_bits = 2;

// The suspects that could be the base of the bad address.
std::vector<const Input*> bases_of(const Trace& trace) {
    std::vector<const Input*> bases;
    for (const Term& term : trace.suspects.terms()) {
        const Input& input = trace.inputs[term.input];
        if (term.is_unchanged() && input.size == 4) bases.push_back(&input);
    }
    return bases;
}

bool has_looped(const Trace& trace, const Input& input) {
    return input.turns >= long_loop &&
           (trace.end == End::runaway || (trace.end == End::bad_access && trace.is_anchored));
}

void narrow(Role& role, const Input& input, bool is_count) {
    const int magnitude = std::min<int>(input.magnitude(), role.bits);
    if (role.kind == Kind::real) {
        role.bits = std::max(role.bits * 2 / 3, min_bits);
    } else if (input.value == 0) {
        role.may_be_zero = false;
    } else if (input.as_signed() < 0 && magnitude <= count_bits) {
        role.may_be_negative = false;
    } else {
        const int bits = is_count ? std::min(magnitude - 1, count_bits) : magnitude * 3 / 4;
        role.bits = std::max({bits, std::min(role.bits / 2, count_bits), min_bits});
    }
    role.returns = role.failures = 0;
}

} // namespace

std::vector<std::size_t> culprits_of(const Trace& trace) {
    std::vector<std::size_t> culprits;
    if (trace.returned()) return culprits;
    const auto weight = [&](const Term& term) {
        const Input& input = trace.inputs[term.input];
        return is_address(input.kind) || input.is_preset ? 0 : input.magnitude() + std::max<int>(term.shift, 0);
    };
    int heaviest = 0;
    for (const Term& term : trace.suspects.terms()) heaviest = std::max(heaviest, weight(term));
    for (std::size_t i = 0; i < trace.inputs.size(); ++i) {
        if (has_looped(trace, trace.inputs[i]) && trace.inputs[i].kind != Kind::pointer) culprits.push_back(i);
    }
    // A loop that has walked off its buffer is not the fault of a small offset.
    if (!culprits.empty() && heaviest < 12) return culprits;
    for (const Term& term : trace.suspects.terms()) {
        const Input& input = trace.inputs[term.input];
        if (is_address(input.kind) ? !trace.is_anchored
                                   : 4 * weight(term) >= 3 * heaviest || is_unset_divisor(trace, input))
            culprits.push_back(term.input);
    }
    return culprits;
}

bool is_unset_divisor(const Trace& trace, const Input& input) {
    return trace.end == End::bad_division && input.is_preset && input.role.place == RoleKey::Place::global &&
           input.value == 0;
}

bool lacks_memory(const Trace& trace) {
    return trace.end == End::bad_access && !trace.is_anchored && bases_of(trace).empty();
}

const Role& Roles::operator[](const RoleKey& key) const {
    static const Role unknown;
    const auto found = known.find(key);
    return found == known.end() ? unknown : found->second;
}

bool Roles::learn(const Trace& trace) {
    learn_uses(trace);
    const bool has_more_x87_inputs = trace.x87_inputs > x87_inputs;
    x87_inputs = std::max(x87_inputs, trace.x87_inputs);
    if (learn_pointers(trace) || has_more_x87_inputs) return true;
    learn_ranges(trace);
    return false;
}

void Roles::forget_counts() {
    for (auto& [key, role] : known) {
        if (role.kind == Kind::count) role = {.is_used = role.is_used};
    }
}

void Roles::learn_uses(const Trace& trace) {
    std::set<const Role*> counted;
    for (const Input& input : trace.inputs) {
        if (!input.is_used) continue;
        Role& role = known[input.role];
        role.is_used |= !input.is_preset;
        role.may_be_null |= input.is_compared_with_zero;
        if (trace.returned() && input.source == Input::Source::drawn && counted.insert(&role).second) ++role.returns;
        if (input.real.width != 0 && role.kind == Kind::value) {
            role.kind = Kind::real;
            role.real = input.real;
        }
    }
}

bool Roles::learn_pointers(const Trace& trace) {
    const auto change = [&](const Input& input, Kind kind) {
        return std::exchange(known[input.role].kind, kind) != kind;
    };
    for (const Input& input : trace.inputs) {
        if (!has_looped(trace, input) || input.walked_from < 0 || input.is_preset) continue;
        const Input& start = trace.inputs[input.walked_from];
        if (known[input.role].kind == Kind::end || known[start.role].kind != Kind::pointer || start.role == input.role)
            continue;
        known[input.role].start = start.role;
        return change(input, Kind::end);
    }

    const std::vector<const Input*> bases = bases_of(trace);
    const auto pointers = std::ranges::count(bases, Kind::pointer, &Input::kind);
    if (bases.empty() || (trace.is_anchored && (pointers < 2 || trace.end != End::bad_access))) return false;
    if (trace.end == End::bad_target || trace.end == End::astray) {
        known[bases.front()->role].pops = trace.expected_pops;
        return change(*bases.front(), Kind::callback);
    }
    if (trace.end != End::bad_access) return false;
    if (bases.size() == 1) {
        Role& role = known[bases.front()->role];
        role.is_surely_pointer = true;
        return role.kind != Kind::end && change(*bases.front(), Kind::pointer);
    }

    for (const Input* base : bases) {
        Role& role = known[base->role];
        if (pointers == 0 && !role.is_no_pointer && role.kind == Kind::value) return change(*base, Kind::pointer);
        if (pointers > 1 && base->kind == Kind::pointer && !role.is_surely_pointer) {
            role.is_no_pointer = true;
            return change(*base, Kind::index);
        }
    }
    return pointers == 0 && change(*bases.front(), Kind::pointer);
}

// A range narrows while it is blamed more than once for every four runs that draw from it and return.
void Roles::learn_ranges(const Trace& trace) {
    std::set<const Role*> blamed;
    for (const std::size_t culprit : culprits_of(trace)) {
        const Input& input = trace.inputs[culprit];
        Role& role = known[input.role];
        if (input.source != Input::Source::drawn || is_address(role.kind) || !blamed.insert(&role).second) continue;
        const bool is_count = has_looped(trace, input);
        if (4 * ++role.failures <= role.returns) continue;
        if (is_count && role.kind != Kind::real) role.kind = Kind::count;
        if (role.kind == Kind::value && trace.end != End::bad_division) role.kind = Kind::index;
        narrow(role, input, is_count);
    }
}

} // namespace podlift::harness::automatic
