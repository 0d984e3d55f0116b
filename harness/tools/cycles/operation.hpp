#pragma once

#include <optional>

#include "harness/tools/cycles/reasons.hpp"
#include "harness/tools/cycles/timings.hpp"

namespace podlift::harness::cycles {

// Counted from the making of the pipeline.
using Cycle = u64;

// Bits 0-7 are the general registers by encoding, and bits 8-15 are mm0 to mm7.
using RegisterSet = u16;

enum class Unit : u8 { integer, x87, mmx };
enum class Transfer : u8 { none, conditional, counted, jump, call, ret }; // loop and jecxz are `counted`
enum class StackUse : u8 { none, push, pop };

// What an x87 instruction does to the register stack. Bit i of a mask is st(i).
struct StackEffect {
    u8 reads = 0;
    int growth = 0; // before it writes
    u8 writes = 0;  // for fxch, the register that is exchanged with st0
    int pops = 0;   // after it writes
};

// All that the pipeline needs to know of an instruction and that its bytes decide.
struct TimedOperation {
    Address address = 0;
    u8 length = 0;
    std::optional<Untimed> untimed;
    bool estimated = false; // its timing is the middle of a range

    Unit unit = Unit::integer;
    u16 clocks = 0; // until the next integer instruction can start
    u8 per_repeat = 0;
    u8 element_size = 4; // of its memory accesses

    u8 prefix_clocks = 0;
    u8 escape_clocks = 0;
    bool has_size_prefix = false;

    std::optional<Alone> cannot_lead;   // why nothing pairs with it in U
    std::optional<Alone> cannot_follow; // why it cannot go to V

    // These four leave out the esp that a stack instruction moves.
    RegisterSet uses = 0; // read or written
    RegisterSet reads = 0;
    RegisterSet writes = 0;
    RegisterSet claims = 0; // written, as far as pairing goes
    RegisterSet address_registers = 0;
    StackUse stack = StackUse::none;

    Transfer transfer = Transfer::none;
    bool is_direct = false;
    u8 own_misprediction = 0; // 0 if the processor's usual penalty applies

    bool is_integer_multiply = false;
    bool mmx_transfer = false; // touches memory or a general register
    bool mmx_store = false;
    const MmxTiming* mmx = nullptr;
    const X87Timing* x87 = nullptr;
    StackEffect x87_stack;

    Address next() const { return address + length; }
    bool is_fxch() const { return x87 != nullptr && x87->role == X87Role::exchange; }
};

TimedOperation describe(const lifter::Operation& instruction, Processor processor);

// Why `second` cannot run in V beside `first`, whatever the state of the pipeline.
std::optional<Alone> pairing_obstacle(const TimedOperation& first, const TimedOperation& second);

} // namespace podlift::harness::cycles
