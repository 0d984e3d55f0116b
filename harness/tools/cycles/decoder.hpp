#pragma once

#include <memory>

#include "harness/tools/cycles/operation.hpp"

namespace podlift::harness::cycles {

// The stages before execution, which decide what prefixes and long instructions cost.
class Decoder {
public:
    virtual ~Decoder() = default;

    // Takes the next instruction and gives the first cycle in which it could start. The pipes are free from `now`.
    virtual Cycle take(const TimedOperation& operation, Cycle now) = 0;

    // Whether the next instruction would be there in time to join a slot that starts in `start`.
    virtual bool has_ready(const TimedOperation& operation, Cycle start) const = 0;

    // A slot of one or two instructions held the pipes from `start` until before `end`.
    virtual void slot_ran(unsigned instructions, Cycle start, Cycle end, bool jumped) = 0;

    // Drops all that was decoded ahead.
    virtual void restart(Cycle now) = 0;
};

std::unique_ptr<Decoder> make_decoder(Processor processor);

} // namespace podlift::harness::cycles
