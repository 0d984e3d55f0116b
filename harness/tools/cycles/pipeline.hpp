#pragma once

#include <memory>
#include <span>

#include "harness/engines/operands.hpp"
#include "harness/tools/cycles/profile.hpp"

namespace podlift::harness::cycles {

// One instruction that ran to its end.
struct Executed {
    const lifter::Operation& instruction;
    std::span<const MemoryAccess> accesses;
    Address next = 0;
    u32 repeats = 0;          // the iterations of a repeated string instruction
    u16 control_word = 0x37f; // the x87's
};

// Counts the cycles of a stream of instructions. Its memory grows with the code, never with the stream.
class Pipeline {
public:
    explicit Pipeline(Processor processor);
    ~Pipeline();

    // An address is taken to hold the same instruction each time, until `replace` says otherwise.
    void feed(const Executed& executed);
    void replace(const lifter::Operation& patched);
    bool divides(const lifter::Operation& instruction);

    // Ends the run and gives its profile. The next starts with idle pipes, but with the branch predictor trained.
    Profile finish();

private:
    class Model;
    std::unique_ptr<Model> model_;
};

} // namespace podlift::harness::cycles
