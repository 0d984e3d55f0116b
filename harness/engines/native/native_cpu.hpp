#pragma once

#include <chrono>

#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

// The host CPU in 32-bit mode. Guest addresses are host addresses, so a process has one.
namespace podlift::harness::native_cpu {

// Throws Error if this host cannot run 32-bit code. Call it before the worker is confined.
void prepare();

// Runs until the guest returns or faults, or `limit` of CPU time is over. eip is as the processor reports it:
// past the instruction for `breakpoint` and `overflow`.
Outcome run(Cpu& cpu, std::chrono::milliseconds limit);

// Runs one instruction, or one turn of a repeated one. The reason is `single_step` if that is all that happened.
Outcome step(Cpu& cpu);

} // namespace podlift::harness::native_cpu
