#pragma once

#include <memory>

#include "harness/engines/engine.hpp"
#include "harness/inputs/automatic/automatic_cases.hpp"
#include "harness/inputs/written/generator.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

struct CaseOptions {
    GeneratorOptions generator;
    std::optional<Case> saved;                       // it stands for every case
    Observer* setup_observer = nullptr;              // it follows the routines that Lua's `call` runs
    bool searches = false;                           // the cases are not the written ones, but those that a search adds
    std::shared_ptr<const automatic::Corpus> corpus; // of one routine; see with_corpus
};

// Runs the routine's search in a worker, if it needs one, so that each CaseSource need not repeat it.
CaseOptions with_corpus(const Subject& subject, const ListedRoutine& routine, CaseOptions options);

// Does the same for several at once, with up to `jobs` workers. One whose search fails gets no corpus.
struct SearchJob {
    const ListedRoutine* routine = nullptr;
    CaseOptions* options = nullptr;
};
void add_corpora(const Subject& subject, const std::vector<SearchJob>& searches, unsigned jobs,
                 const std::function<bool(u64 done)>& goes_on);

// A routine's cases. Set-up calls and automatic inputs run guest code on Unicorn.
class CaseSource {
public:
    // Throws Error if the set-up fails.
    CaseSource(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options);

    Case make(u64 index);
    // Null unless some inputs are automatic.
    AutomaticCases* automatic() const { return automatic_.get(); }

private:
    SetupCallResult call(const Case& start, const lifter::RoutineEntry& callee);

    Environment environment_;
    std::unique_ptr<Engine> unicorn_;
    std::optional<Case> saved_;
    Observer* setup_observer_;
    bool is_direct_;
    std::optional<Generator> generator_;
    std::unique_ptr<AutomaticCases> automatic_;
};

} // namespace podlift::harness
