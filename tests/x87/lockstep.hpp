#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <utility>

#include "tests/x87/generator.hpp"
#include "tests/x87/host.hpp"
#include "tests/x87/judge.hpp"
#include "x87/ring.hpp"

namespace podlift::x87::test {

inline constexpr unsigned inputs = 3, capacity = 6;

inline Situation without_popped_registers(Situation situation) {
    for (unsigned i = 0; i < 8; ++i) {
        if (situation.fpu.is_empty(i)) situation.fpu.st(i) = {};
    }
    return situation;
}

template <class Model>
Model model_on(State& state, tiers::RingStorage& storage) {
    if constexpr (requires { typename Model::Storage; }) {
        return Model(state, storage);
    } else {
        return Model(state);
    }
}

// One model, kept through a run of instructions, beside what the host makes of them.
template <class Model>
class LockstepOf {
public:
    using Statement = void (*)(Model&, Situation&);

    LockstepOf(Generator& generator, std::uint16_t control)
        : LockstepOf(generator, generator.situation(control, inputs)) {}
    LockstepOf(Generator& generator, const Situation& start)
        : generator_(generator), expected_(start), ours_(start), fpu_(model_on<Model>(ours_.fpu, storage_)) {}

    bool has_room_for(const Form& form) const {
        const int depth = __builtin_popcount(expected_.fpu.occupied);
        return static_cast<int>(form.reads) <= depth && depth + form.growth <= int{capacity};
    }

    // The registers are compared only if `spills`, since values must also be right when they never leave the model.
    testing::AssertionResult step(const Form& form, Statement statement, bool spills) {
        const Situation before = prepare(form);
        statement(fpu_, ours_);
        if (spills) fpu_.spill();
        Situation seen = ours_;
        if (!spills) {
            seen.fpu = expected_.fpu;
            seen.fpu.status = fpu_.status_word();
            seen.fpu.control = fpu_.control_word();
        }
        if (without_popped_registers(seen) == without_popped_registers(expected_)) return testing::AssertionSuccess();
        return testing::AssertionFailure() << form.name << ' ' << form.operands << "\nbefore " << describe(before)
                                           << "host   " << describe(expected_) << "ours   " << describe(seen);
    }

    // The next instruction finds this in memory, in the place of a random operand.
    void choose_operand(std::int64_t operand) { chosen_operand_ = operand; }

    // As if a callee ran it.
    void call(const Form& form) {
        prepare(form);
        fpu_.spill();
        ours_ = on_reference(form, ours_);
        fpu_.reload();
    }

private:
    Situation prepare(const Form& form) {
        generator_.fill_memory(form.memory, expected_);
        if (const auto operand = std::exchange(chosen_operand_, std::nullopt))
            expected_.cell<std::int64_t>().store(*operand);
        ours_.memory = expected_.memory;
        const Situation before = expected_;
        expected_ = on_reference(form, before);
        if (host_has_x87) expected_ = judge(form, before, expected_);
        return before;
    }

    Generator& generator_;
    Situation expected_, ours_;
    std::optional<std::int64_t> chosen_operand_;
    tiers::RingStorage storage_{};
    Model fpu_;
};

} // namespace podlift::x87::test
