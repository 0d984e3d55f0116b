#pragma once

#include <deque>

#include "harness/tools/fuzz/examination.hpp"
#include "harness/tools/fuzz/fallbacks.hpp"

namespace podlift::harness {

// The ways in which one routine is run against one build: with its own inputs, and if need be with others.
class Attempts {
public:
    Attempts(const Examination::Setting& setting, const ListedRoutine& routine)
        : setting_(setting), routine_(routine) {}

    // It stops early if there is something to learn. With an obstacle it runs nothing.
    void run(Adviser& adviser, const std::optional<Obstacle>& obstacle, const Tally* of_shards);

    const lifter::CodeHints& lessons() const { return attempts_.back().examination.tally().lessons; }
    RoutineReport report();

    // The one that the report is about.
    const Examination& examination() { return telling().examination; }

private:
    struct Attempt {
        void take(const std::function<void()>& step);
        void run();

        // Other inputs could only hide what a final attempt has found.
        bool is_final() const;

        Examination examination;
        std::optional<Obstacle> obstacle; // why its examination has not begun, or has ended
        std::optional<Fallback> fallback;
    };

    std::optional<Fallbacks> plan_fallbacks() const;
    Attempt& telling();

    const Examination::Setting& setting_;
    const ListedRoutine& routine_;
    std::deque<Attempt> attempts_;
};

} // namespace podlift::harness
