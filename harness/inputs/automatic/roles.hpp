#pragma once

#include <map>

#include "harness/inputs/automatic/trace.hpp"

namespace podlift::harness::automatic {

// What has been found out about some inputs, and so how they are drawn.
struct Role {
    Kind kind = Kind::value;
    RealPart real;
    RoleKey start; // of an `end`
    u16 pops = 0;  // of a `callback`
    bool is_used = false;
    bool may_be_null = false;
    bool is_surely_pointer = false; // it has been the only possible base of an address
    bool is_no_pointer = false;     // it was taken for one, by mistake

    // The range that lets runs return.
    u8 bits = 32;
    bool may_be_negative = true, may_be_zero = true;
    u32 returns = 0, failures = 0; // since the range last changed
};

// The inputs that a run's bad end is put down to, by their positions in the trace.
std::vector<std::size_t> culprits_of(const Trace& trace);

// Whether a suspect is a global that the file leaves zero for the program to set, such as the screen's width.
bool is_unset_divisor(const Trace& trace, const Input& input);

// Whether the run needs memory at an address that no input could be the base of.
bool lacks_memory(const Trace& trace);

struct Roles {
    std::map<RoleKey, Role> known;
    int x87_inputs = 0;

    const Role& operator[](const RoleKey& key) const;

    // True if an input has turned out to be of another kind, so that the run is worth repeating.
    bool learn(const Trace& trace);
    void forget_counts();

private:
    void learn_uses(const Trace& trace);
    bool learn_pointers(const Trace& trace);
    void learn_ranges(const Trace& trace);
};

} // namespace podlift::harness::automatic
