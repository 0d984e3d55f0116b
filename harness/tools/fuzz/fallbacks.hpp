#pragma once

#include <deque>

#include "harness/tools/fuzz/judgement.hpp"
#include "harness/tools/inspect/advice.hpp"

namespace podlift::harness {

// The other ways to run a routine whose own inputs have failed or given no evidence, in the order in which to try them.
class Fallbacks {
public:
    struct Way {
        const ListedRoutine& routine;
        Fallback fallback;
    };

    // `why` says how the entry's own inputs failed. The references must outlive it.
    Fallbacks(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options, std::string why,
              bool allows_automatic);

    std::optional<Way> next(Adviser& adviser);

private:
    std::optional<Way> amended_way(Adviser& adviser);
    std::optional<Way> automatic_way(Fallback::Kind kind) const;

    const Subject& subject_;
    const ListedRoutine& routine_;
    const CaseOptions& options_;
    std::string why_;
    std::deque<Fallback::Kind> kinds_;
    std::optional<lifter::Script> setup_; // It is the entry's, with any amendment.
};

// The entry without its `inputs` and `enter_at`, and with only those expectations that automatic inputs can meet.
lifter::RoutineEntry with_automatic_inputs(const lifter::RoutineEntry& entry, std::optional<lifter::Script> setup);

} // namespace podlift::harness
