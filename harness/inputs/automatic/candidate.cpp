#include "harness/inputs/automatic/candidate.hpp"

#include <algorithm>

#include "harness/inputs/automatic/draw.hpp"

namespace podlift::harness::automatic {
namespace {

// The change to an input that changes its term by this much.
u32 undo_shift(const Term& term, i32 change) {
    return term.shift > 0 ? change >> term.shift : static_cast<u32>(change) << -term.shift;
}

} // namespace

Candidate Candidate::fresh(Random& random, u64 base) { return {{base, random.next()}, random.next()}; }

Candidate Candidate::like(Random& random, const Sample& sample) {
    Candidate candidate{sample.frame, random.next()};
    candidate.choices.reserve(sample.trace.inputs.size());
    for (const Input& input : sample.trace.inputs) {
        if (input.is_used && input.source != Input::Source::given) candidate.set(input, input.value);
    }
    return candidate;
}

void Candidate::reopen(const Input& input) {
    choices[input.location].is_open = true;
    for (u32 offset = 0; offset < input.real.width && !input.is_register(); offset += 4)
        choices[input.location - input.real.offset + offset].is_open = true;
}

void solve(Random& random, const Sample& sample, const Comparison& comparison, Candidate& candidate) {
    const std::vector<Input>& inputs = sample.trace.inputs;
    const std::span<const Term> terms = comparison.difference.terms();
    const Term& term = pick(random, terms);
    const Input& input = inputs[term.input];
    const auto is_free = [&](const Term& each) { return !inputs[each.input].is_preset; };

    if (terms.size() > 1 && one_in(random, 5)) { // for tests of several words at once
        const u32 value = one_in(random, 3) ? input.value : 0;
        const bool keeps_upper_half = one_in(random, 3);
        for (const Term& each : terms) {
            const Input& other = inputs[each.input];
            const bool is_kept = keeps_upper_half && each.input == term.input;
            if (is_free(each)) candidate.set(other, is_kept ? other.value & 0xffff0000 : value);
        }
        return;
    }
    if (term.form == Term::Form::opaque || one_in(random, 8)) {
        for (const Term& each : terms) {
            const bool is_changeable = is_free(each) || inputs[each.input].role.place != RoleKey::Place::global;
            if (is_changeable && (each.input == term.input || one_in(random, 3))) candidate.reopen(inputs[each.input]);
        }
        return;
    }

    const u32 margin = random.up_to(1U << random.up_to(8)) + 1;
    u32 wanted = comparison.right + pick(random, std::array<u32, 7>{0, 0, 0, 1, ~0U, margin, 0 - margin});
    if (wanted == comparison.left) wanted ^= 1U << random.up_to(8 * comparison.size - 1);
    if (term.form == Term::Form::field && one_in(random, 2))
        return candidate.set(input, input.value ^ undo_shift(term, static_cast<i32>(wanted ^ comparison.left)));
    const u32 change = term.negated ? comparison.left - wanted : wanted - comparison.left;
    candidate.set(input, input.value + undo_shift(term, static_cast<i32>(change)));
}

void disturb(Random& random, const Sample& sample, Candidate& candidate) {
    const std::vector<Input>& inputs = sample.trace.inputs;
    if (one_in(random, 2)) candidate.frame.x87_seed = random.next();
    if (inputs.empty()) return;
    for (u64 changes = 1 + random.up_to(2), tries = 0; changes > 0 && tries < 40; ++tries) {
        // Arguments are read first, and are not to be lost among a buffer's thousand words.
        const Input& input = inputs[random.up_to(std::min<u64>(inputs.size() - 1, one_in(random, 2) ? 24 : ~0U))];
        if (!input.is_used || (input.is_preset && input.role.place >= RoleKey::Place::global)) continue;
        --changes;
        const Input& other = pick(random, inputs);
        switch (input.kind == Kind::value || input.kind == Kind::real ? random.up_to(6) : 6) {
        case 0: candidate.set(input, input.value ^ 1U << random.up_to(8 * input.size - 1)); break;
        case 1: candidate.set(input, input.value + random.up_to(8) - 4); break;
        case 2: candidate.set(input, other.kind == input.kind ? other.value : 0); break;
        case 3: candidate.set(input, 0); break;
        default: candidate.reopen(input);
        }
    }
}

void refill(const Sample& sample, Candidate& candidate) {
    for (const Input& input : sample.trace.inputs) {
        if (!input.decides && !input.is_preset && input.kind != Kind::pointer) candidate.choices.erase(input.location);
    }
}

} // namespace podlift::harness::automatic
