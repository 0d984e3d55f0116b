#pragma once

#include <string_view>

#include "harness/tools/cycles/processor.hpp"
#include "lifter/isa/operation.hpp"

// The published figures. docs/cycles.md names their sources.
namespace podlift::harness::cycles {

enum class Pairing : u8 { never, either, u_only, v_only };

// A count, or a range where the time depends on the data.
struct Clocks {
    u16 low = 0;
    u16 high = low;

    u16 middle() const { return (low + high) / 2; }
    bool is_range() const { return low != high; }
};

// What tells apart the rows of one mnemonic.
enum class Form : u8 {
    any,
    writes_memory,
    segment_register,
    immediate,
    accumulator, // the short encodings of test and xchg
    by_one,
    by_cl,
    bits8,
    bits16,
    bits80,
    memory,
    indirect,
    repeated,
};

struct IntegerTiming {
    std::string_view mnemonics;
    Form form;
    Pairing pairing;
    Clocks on_register;
    Clocks on_memory = on_register;
    u8 per_repeat = 0;
    u8 when_mispredicted = 0; // in all; 0 if the processor's usual penalty applies
};

enum class X87Role : u8 {
    control, // leaves no value in a register
    compute,
    multiply,
    divide,
    long_compute, // occupies the multiplier, as a division does
    copy,
    store,
    exchange,
};

struct X87Timing {
    std::string_view mnemonics;
    Form form;
    X87Role role;
    Clocks latency;
    u8 integer_overlap = 0; // how many of its last cycles a later instruction may share
    u8 x87_overlap = 0;
    bool pairs_with_fxch = false;
    u8 head_start = 0; // how many of its first cycles it may share with earlier integer instructions
};

enum class MmxUnit : u8 { adder, shifter, multiplier };

struct MmxTiming {
    std::string_view mnemonics;
    MmxUnit unit;
    Pairing pairing;
    u8 latency;
};

// The first row that fits, or null.
const IntegerTiming* integer_timing(const lifter::Operation& instruction);
const X87Timing* x87_timing(const lifter::Operation& instruction);
const MmxTiming* mmx_timing(const lifter::Operation& instruction);

struct ProcessorTiming {
    bool has_mmx;
    Pairing displacement_and_immediate;
    Pairing size_prefix;
    u8 size_prefix_clocks;
    u8 escape_clocks; // the 0F byte
    u8 mispredicted_in_u;
    u8 mispredicted_jcc_in_v;
};

constexpr ProcessorTiming timing_of(Processor processor) {
    constexpr ProcessorTiming p54c{false, Pairing::never, Pairing::u_only, 1, 1, 3, 4};
    constexpr ProcessorTiming p55c{true, Pairing::u_only, Pairing::either, 2, 0, 4, 5};
    return processor == Processor::p54c ? p54c : p55c;
}

// The length of a pair, by the clocks of U and of V when alone, each less one.
inline constexpr u8 pair_clocks[3][3] = {{1, 2, 3}, {2, 2, 3}, {3, 4, 5}};

// What a division saves, by bits 8 and 9 of the control word: 24 bits, reserved, 53 bits, 64 bits.
inline constexpr u8 division_saving[4] = {20, 0, 6, 0};

inline constexpr unsigned address_interlock_clocks = 1;
inline constexpr unsigned bank_conflict_clocks = 1;
inline constexpr unsigned misalignment_clocks = 3;
inline constexpr unsigned store_lead_clocks = 1;
inline constexpr unsigned exposed_fxch_clocks = 1;
inline constexpr unsigned fmul_interval = 2;
inline constexpr unsigned x87_after_mmx_clocks = 58;
inline constexpr unsigned mmx_after_x87_clocks = 38;

// The P54C's spare cycles can hide a prefix, and a 0F byte, for this many slots.
inline constexpr unsigned prefix_reach = 3;
inline constexpr unsigned escape_reach = 2;

// The P55C's decoder.
inline constexpr unsigned queue_length = 4;
inline constexpr unsigned longest_decoded_in_pairs = 7;

} // namespace podlift::harness::cycles
