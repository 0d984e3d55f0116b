#pragma once

#include <bit>
#include <vector>

#include "harness/inputs/automatic/taint.hpp"

// What one trial run has shown.
namespace podlift::harness::automatic {

enum class Kind : u8 {
    value,
    count, // it decides how long a loop runs
    index, // it is added to a pointer or to a table's address
    pointer,
    end, // a pointer at which a walk from another one stops
    real,
    callback,
};

inline bool is_address(Kind kind) { return kind == Kind::pointer || kind == Kind::end || kind == Kind::callback; }

// Inputs of one role are drawn alike: a register, a stack slot, a global, or all that one instruction loads.
struct RoleKey {
    enum class Place : u32 { general, stack, global, loaded };
    Place place = Place::general;
    u32 number = 0; // the register's, the slot's, the global's address or the instruction's
    u32 offset = 0; // within an operand of more than a dword

    auto operator<=>(const RoleKey&) const = default;
};

// This says which part of a float a dword is.
struct RealPart {
    u8 width = 0; // 4, 8 or 10 bytes; 0 if it is no float
    u8 offset = 0;
};

inline constexpr u32 long_loop = 12; // turns

// A register, or up to four bytes that the routine read before it wrote them.
struct Input {
    enum class Source : u8 {
        given,     // by the binary or by written inputs
        drawn,     // in this run
        inherited, // from the run that this one varies
    };
    Address location = 0; // below 8, a register's number
    u32 value = 0;
    RoleKey role;
    u8 size = 4;
    Kind kind = Kind::value;
    Source source = Source::drawn;
    bool is_preset = false; // it has a value of its own, which stays unless a comparison asks for another

    bool is_used = false; // for more than saving and restoring it
    bool decides = false; // a branch
    bool is_compared_with_zero = false;
    RealPart real;
    u32 turns = 0;        // of loops that it controls
    int walked_from = -1; // the pointer input that such a loop moves toward it

    bool follows_callback = false; // A real callback could have stored it.

    bool is_register() const { return location < 8; }
    i32 as_signed() const { return size == 4 ? static_cast<i32>(value) : size == 2 ? static_cast<i16>(value) : value; }
    int magnitude() const { return 32 - std::countl_zero(as_signed() < 0 ? ~static_cast<u32>(as_signed()) : value); }
};

// What a condition was taken from.
struct Comparison {
    Address site = 0; // of the instruction that used the condition
    u32 left = 0, right = 0;
    u32 size = 4;
    Taint difference;
    bool is_of_data = false; // neither side is an immediate, so the instruction may serve for many constants
};

// A byte that was compared with a constant from memory, and was not equal to it.
struct Misspelling {
    Address site = 0;
    u16 input = 0;
    u8 wanted = 0;
    u32 letters_before = 0; // a hash of those that the run had got right

    u64 key() const { return u64{letters_before} << 8 | wanted; }
};

// Something that a run did at an instruction. Runs that show a new one are kept.
struct Feature {
    enum Event : u8 { arrived, fell_through, jumped, met_equal };
    Address site = 0;
    Event event = arrived;
    u8 repeats = 0; // a class of how often; 0 stands for any

    bool is_edge() const { return event != met_equal && repeats == 0; }
    u64 key() const { return u64{site} << 16 | event << 8 | repeats; }
};

struct Trace {
    enum class End : u8 {
        returned,
        bad_access,
        bad_division,
        bad_target, // a jump to where nothing can run
        stopped,    // by any other fault, or by a trap
        runaway,
        astray, // it was about to overwrite code or to run data, which says nothing about the routine
    };
    End end = End::returned;
    u64 steps = 0;
    std::vector<Input> inputs;
    std::vector<Comparison> comparisons;
    std::vector<Misspelling> misspellings;
    std::vector<Feature> features;
    int x87_inputs = 0;

    // If the run ended badly, these inputs may be the cause.
    Taint suspects;
    Address address = 0;
    bool is_anchored = false;    // some part of the address was mapped, so no pointer is missing
    u16 expected_pops = 0;       // of the call that had no code to go to
    bool has_fixed_loop = false; // a runaway in which no input was seen to keep a loop going

    bool returned() const { return end == End::returned; }
    bool is_fit_for_a_case() const { return end < End::runaway; }
};

} // namespace podlift::harness::automatic
