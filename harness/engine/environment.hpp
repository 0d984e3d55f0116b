#pragma once

#include "harness/memory/space.hpp"
#include "lifter/decode/instruction.hpp"
#include "lifter/image/image.hpp"
#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

// The world around a guest, which is the same on every engine: no operating system, a flat model, one fixed CPU.
namespace podlift::harness {

struct Interception {
    enum class Action {
        proceed, // the engine runs the instruction itself
        done,    // it has been carried out, and eip is past it
        stop,    // the run ends here with `outcome`
    };
    Action action = Action::proceed;
    Outcome outcome;
};

// Whether an oracle must ask `intercept` before it runs this instruction.
bool is_intercepted(const lifter::Image& image, const lifter::Instruction& instruction);

Interception intercept(const lifter::Image& image, const lifter::Instruction& instruction, Cpu& cpu, Space& memory);

} // namespace podlift::harness
