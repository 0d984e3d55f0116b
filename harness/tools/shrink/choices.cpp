#include "harness/tools/shrink/shrink.hpp"

#include "support/error.hpp"

namespace podlift::harness {
namespace {

using Draws = std::vector<u64>;

class ChoiceShrinker {
public:
    ChoiceShrinker(Case& failing, ChoiceList& list, const std::function<Case()>& make, const ShrinkJudge& judge,
                   const ShrinkLimits& limits)
        : case_(failing), list_(list), make_(make), judge_(judge), limits_(limits) {}

    Shrinkage run() {
        case_ = make_();
        best_ = list_.made;
        const ShrinkTrial first = judge_(case_, limits_.budget);
        steps_ = first.steps;
        const CaseSize before = size_of(case_, steps_);
        for (Draws last; first.fails_alike && last != best_ && has_budget();) {
            last = best_;
            for (std::size_t i = 0; i < best_.size() && has_budget(); ++i) lower(i);
        }
        return {before, size_of(case_, steps_)};
    }

private:
    bool has_budget() const { return trials_ < limits_.trials && all_steps_ < limits_.steps; }

    bool is_better(Draws draws) {
        if (!has_budget()) return false;
        ++trials_;
        list_.forced = std::move(draws);
        try {
            Case smaller = make_();
            const ShrinkTrial trial = judge_(smaller, steps_);
            all_steps_ += trial.steps;
            const auto rank = [](u64 steps, const Draws& made) {
                return std::tuple<u64, std::size_t, const Draws&>(steps, made.size(), made);
            };
            if (!trial.fails_alike || rank(trial.steps, list_.made) >= rank(steps_, best_)) return false;
            case_ = std::move(smaller);
            best_ = list_.made;
            steps_ = trial.steps;
            return true;
        } catch (const Error&) {
            return false; // The Lua refuses these numbers.
        }
    }

    Draws with(std::size_t position, u64 value) const {
        Draws draws = best_;
        draws[position] = value;
        return draws;
    }

    void lower(std::size_t position) {
        constexpr u64 largest_count = 0x1000;
        if (best_[position] == 0 || is_better(with(position, 0)) || best_[position] > largest_count) return;
        for (u64 step = (best_[position] + 1) / 2; step > 0; step /= 2) {
            while (best_[position] >= step && is_better(with(position, best_[position] - step))) {
            }
        }
        while (best_[position] > 0 && drop_one_counted_by(position)) {
        }
    }

    // A lower count loses the last element. If that is the one that matters, this drops the draws of another.
    bool drop_one_counted_by(std::size_t position) {
        constexpr std::size_t most_tries = 64;
        const Draws lowered = with(position, best_[position] - 1);
        if (is_better(lowered)) return true;
        if (list_.made.size() >= best_.size()) return false;
        const auto element = static_cast<long>(best_.size() - list_.made.size());
        const auto end = static_cast<long>(std::min(best_.size() - element, position + most_tries));
        for (auto start = static_cast<long>(position + 1); start <= end; ++start) {
            Draws draws = lowered;
            draws.erase(draws.begin() + start, draws.begin() + start + element);
            if (is_better(std::move(draws))) return true;
        }
        return false;
    }

    Case& case_;
    ChoiceList& list_;
    const std::function<Case()>& make_;
    const ShrinkJudge& judge_;
    ShrinkLimits limits_;
    Draws best_;
    u64 steps_ = 0, trials_ = 0, all_steps_ = 0;
};

} // namespace

Shrinkage shrink_by_choices(Case& failing, ChoiceList& list, const std::function<Case()>& make,
                            const ShrinkJudge& judge, const ShrinkLimits& limits) {
    return ChoiceShrinker(failing, list, make, judge, limits).run();
}

} // namespace podlift::harness
