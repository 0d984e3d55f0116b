#pragma once

#include <memory>

#include "harness/tools/cycles/operation.hpp"

namespace podlift::harness::cycles {

class Predictor {
public:
    virtual ~Predictor() = default;

    // Learns from a slot and says whether it had been foreseen. The slot began at `first` and ended with `last`,
    // which need not be a branch; control went on to `next`.
    virtual bool foresaw(Address first, const TimedOperation& last, Address next) = 0;

    // A new run begins. What was learnt about branches stays.
    virtual void restart() = 0;
};

std::unique_ptr<Predictor> make_predictor(Processor processor);

// A jump to the very next instruction counts, but a conditional one cannot be told from falling through.
inline bool jumps(const TimedOperation& operation, Address next) {
    const bool is_conditional = operation.transfer == Transfer::conditional || operation.transfer == Transfer::counted;
    return is_conditional ? next != operation.next() : operation.transfer != Transfer::none;
}

} // namespace podlift::harness::cycles
