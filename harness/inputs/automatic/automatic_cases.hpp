#pragma once

#include <functional>
#include <memory>

#include "harness/engines/environment.hpp"

namespace podlift::harness {

namespace automatic {
struct Corpus;

// What automatic inputs are laid over.
enum class Basis {
    setup,          // the entry has no `inputs`
    callers_setup,  // it has `enter_at`, and is called directly
    written_inputs, // the cases are only those that the search has kept
    recorded_calls, // so are these, and they have their stack and buffers where the real program had them
};
} // namespace automatic

// Makes the case of this index that automatic inputs are laid over.
using BaseCases = std::function<Case(u64)>;

// Makes cases from what a search has found. Each depends only on the seed, the routine's name and its index.
// It runs guest code on Unicorn, so it belongs in a worker.
class AutomaticCases {
public:
    // Searches, unless it is given what the same search has found before.
    AutomaticCases(Environment environment, const lifter::RoutineEntry& entry, BaseCases bases, automatic::Basis basis,
                   u64 seed, std::shared_ptr<const automatic::Corpus> corpus);
    ~AutomaticCases();

    const automatic::Corpus& corpus() const;
    Case make(u64 index);
    // The case that `other` makes for another build, whose corpus this was given. `moved` maps its memory to this
    // one's.
    Case make_like(AutomaticCases& other, u64 index, const std::function<Address(Address)>& moved);

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace podlift::harness
