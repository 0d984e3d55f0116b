#pragma once

#include <memory>

#include "harness/cases/fixture.hpp"
#include "harness/engines/engine.hpp"
#include "harness/inputs/automatic/automatic_cases.hpp"
#include "harness/inputs/written/generator.hpp"
#include "harness/subject/subject.hpp"

namespace podlift::harness {

struct CaseOptions {
    enum class Selection {
        own,      // They are the entry's: written or automatic, or else the recorded calls.
        searched, // They are those that a search adds.
        varied,   // They are recorded calls with a few changes.
        lua_only, // They are what the entry's Lua makes, and get no automatic inputs.
    };

    GeneratorOptions generator;
    std::optional<Case> saved;                // it stands for every case
    Observer* setup_observer = nullptr;       // it follows the routines that Lua's `call` runs
    std::shared_ptr<const Fixture> recording; // its calls stand for the entry's own cases
    Selection selection = Selection::own;
    std::shared_ptr<const automatic::Corpus> corpus; // of one routine; see with_corpus
};

// Runs the routine's search in a worker, if it needs one, so that each CaseSource need not repeat it.
CaseOptions with_corpus(const Subject& subject, const ListedRoutine& routine, CaseOptions options);

// Gives the routine as a fixture's cases run it: where they start, and with the budget that they need.
const ListedRoutine& routine_for(const Subject& subject, const ListedRoutine& routine, const Fixture& fixture);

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

    Case make_base(u64 index);

    // An engine has its stubs for good, so each set of them needs its own.
    struct SetupEngine {
        Environment environment;
        std::unique_ptr<Engine> unicorn;
    };

    const Subject& subject_;
    const ListedRoutine& routine_;
    CaseOptions options_;
    std::map<std::map<Address, const lifter::StubEntry*>, SetupEngine> setup_engines_;
    std::optional<Generator> generator_;
    std::unique_ptr<AutomaticCases> automatic_;
};

} // namespace podlift::harness
