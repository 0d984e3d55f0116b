#include "harness/inputs/automatic/prober.hpp"

#include <algorithm>
#include <ranges>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift::harness::automatic {

using Source = Input::Source;

Prober::Prober(const Environment& environment, Ground& ground, const Roles& roles)
    : ground_(ground), roles_(roles), engine_(make_unicorn_engine(environment)), tracer_(environment, *engine_) {}

Sample Prober::run(const Candidate& candidate, u64 step_limit) {
    candidate_ = &candidate;
    frame_ = candidate.frame;
    frame_.x87_inputs = roles_.x87_inputs;
    Random random(candidate.seed);
    style_ = draw_style(random);
    are_buffers_alike_ = one_in(random, 5);
    pointers_.clear();
    pointers_of_role_.clear();

    Case start = ground_.case_for(frame_);
    if (ground_.has_written_inputs()) engine_->memory().load(start); // to tell which registers are pointers
    std::vector<Input> registers;
    for (u32 number = 0; number < 8; ++number) {
        Input input{number, start.cpu.*general_registers[number].member, {RoleKey::Place::general, number}};
        if (!supply(input)) continue;
        add_input(start, input);
        registers.push_back(input);
    }
    Trace trace = tracer_.run(start, std::move(registers), std::bind_front(&Prober::supply, this), step_limit);
    return {frame_, std::move(trace)};
}

bool Prober::supply(Input& input) {
    const Ground::Freedom freedom = ground_.freedom_of(input);
    if (freedom == Ground::Freedom::none) return false;
    const Role& role = roles_[input.role];
    input.is_preset = freedom == Ground::Freedom::preset;
    input.kind = input.size == 4 || !is_address(role.kind) ? role.kind : Kind::value;

    const auto found = candidate_->choices.find(input.location);
    const Candidate::Choice* const choice = found == candidate_->choices.end() ? nullptr : &found->second;
    const bool is_stale = choice != nullptr && !input.is_preset && choice->kind != input.kind &&
                          (is_address(input.kind) || (is_address(choice->kind) && role.is_no_pointer));
    if (choice != nullptr && !choice->is_open && !is_stale) {
        input.source = Source::inherited;
        input.value = choice->value;
        if (is_address(choice->kind)) input.kind = choice->kind;
    } else if (input.is_preset && choice == nullptr) {
        input.source = Source::given;
        if (engine_->memory().can_read(input.value, 1)) input.kind = Kind::pointer;
    } else if (input.is_register() && choice == nullptr && !role.is_used) {
        input.source = Source::drawn; // as junk
    } else {
        input.value = draw(input, role);
    }
    input.value &= ~0U >> (32 - 8 * input.size);
    if (input.kind == Kind::pointer && input.value != 0) {
        pointers_.emplace_back(input.role, input.value);
        ++pointers_of_role_[input.role];
    }
    return true;
}

// A value comes from the seed and its place alone, so that the dwords of one float fit together.
u32 Prober::draw(const Input& input, const Role& role) {
    Address place = input.location - (input.kind == Kind::real ? role.real.offset : 0);
    Random random(scramble(candidate_->seed ^ scramble(place)));
    if (are_buffers_alike_ && ground_.is_in_buffers(place) && !is_address(input.kind) && !one_in(random, 32))
        random = Random(scramble(candidate_->seed ^ scramble(place % page_size)));

    switch (input.kind) {
    case Kind::pointer: return draw_pointer(random, input, role);
    case Kind::end: return draw_end(random, role);
    case Kind::callback: {
        const Role& result = roles_[{RoleKey::Place::global, thread_cell::callback_result}];
        if (role.may_be_null && one_in(random, 4)) return 0;
        return ground_.callback(random, role.pops, !is_address(result.kind));
    }
    case Kind::real: return draw_real(random, role.real.width, role.bits, style_)[role.real.offset / 4];
    default: break;
    }
    const bool is_argument = input.role.place != RoleKey::Place::loaded;
    const bool is_textual = style_ == Style::text || style_ == Style::digits;
    return draw_integer(random, role, is_argument && is_textual ? Style::mixed : style_, input.size);
}

Address Prober::draw_pointer(Random& random, const Input& input, const Role& role) {
    // Lists and trees have to end.
    const std::size_t earlier = pointers_of_role_[input.role];
    if (role.may_be_null && one_in(random, earlier == 0 ? 16 : earlier < 8 ? 4 : 2)) return 0;
    if (candidate_->may_alias && !pointers_.empty() && one_in(random, 32))
        return pick(random, pointers_).second + 4 * random.up_to(4);
    const Address start = ground_.buffer(frame_.pointers++);
    if (are_buffers_alike_) return start;
    return start + pick(random, std::array<u64, 4>{0, 0, 4 * random.up_to(15), random.up_to(63)});
}

// The distance is often a multiple of the usual sizes of records, since many loops stop only on the very address.
Address Prober::draw_end(Random& random, const Role& role) const {
    const auto start =
        std::ranges::find(pointers_.rbegin(), pointers_.rend(), role.start, &std::pair<RoleKey, Address>::first);
    const u32 stride = pick(random, std::array<u32, 6>{1, 4, 16, 20, 48, 96});
    return (start == pointers_.rend() ? ground_.buffer(frame_.pointers) : start->second) + stride * random.up_to(12);
}

std::optional<Candidate> Prober::repair(Random& random, const Sample& failed) {
    Candidate candidate = Candidate::like(random, failed);
    bool has_changed = false;
    for (const std::size_t culprit : culprits_of(failed.trace)) {
        const Input& input = failed.trace.inputs[culprit];
        const bool is_pointer = input.kind == Kind::pointer || roles_[input.role].kind == Kind::pointer;
        if (input.source == Source::given && !is_pointer && !is_unset_divisor(failed.trace, input)) continue;
        candidate.reopen(input);
        has_changed = true;
    }
    return has_changed ? std::optional(std::move(candidate)) : std::nullopt;
}

} // namespace podlift::harness::automatic
