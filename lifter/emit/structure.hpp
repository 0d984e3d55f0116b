#pragma once

#include <vector>

#include "lifter/emit/parts.hpp"

namespace podlift::lifter {

// What a jump becomes. Any other instruction is `plain`.
enum class Role {
    plain, // A jump stays a goto, or a switch of gotos.
    opens_if,
    opens_else,
    opens_switch,
    closes_loop,
    breaks,
    continues,
    falls_through, // Control gets to its target anyway.
};

// An instruction, and what stands round it in the text.
struct Position {
    const Site* site = nullptr;
    Role role = Role::plain;
    bool is_turned_round =
        false; // This branch is followed by its target, so in the text it jumps when it is not taken.

    // These come before it, in this order.
    int ends = 0;                       // the number of closing braces
    bool starts_else = false;           // The last of them is followed by `else {`.
    std::optional<Address> case_of;     // the jump for which it has a case label
    std::vector<const Site*> loop_ends; // for each loop that starts here, the outermost first, its last jump

    std::set<Address> breaking_targets; // For a switch, these are its targets that follow its end.
};

// Finds the loops, ifs and switches that the instructions form, and copies none. They keep the order of their
// addresses, unless over a third of the jumps would then be gotos: in that case side blocks move to their branches.
std::vector<Position> structure_of(const Program& program, const Part& part);

} // namespace podlift::lifter
