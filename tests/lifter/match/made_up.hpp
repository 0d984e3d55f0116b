#pragma once

#include <map>
#include <random>

#include "lifter/image/image.hpp"

// Programs of any size that can be linked in any order, so that the true address of everything is known.
namespace podlift::testing {

struct MadeUpInstruction {
    enum class Operand { none, global, callee };
    Bytes bytes;
    Operand operand = Operand::none; // four more bytes
    u32 number = 0;
};

using MadeUpRoutine = std::vector<MadeUpInstruction>;

struct Linked {
    lifter::Image image; // with no relocations
    std::map<u32, Address> routines, globals;
};

struct MadeUpProgram {
    // A quarter of the routines are copies of others: some exact, the rest with other globals and callees.
    MadeUpProgram(u32 routine_count, u32 seed);

    // Inserts, removes or replaces an instruction or two.
    void change(u32 routine);
    // Adds a changed copy of a routine, which nothing calls.
    void add_sibling(u32 routine);
    // Takes the routine out, unless it is called.
    void drop(u32 routine);

    // Shuffles routines and globals in runs of `run` that stay together.
    Linked link(u32 run, Address base);

    u32 pick(u32 count) { return random() % count; }

    std::mt19937 random;
    std::map<u32, MadeUpRoutine> routines;
    u32 first_routines, global_count;

private:
    MadeUpInstruction instruction();
};

} // namespace podlift::testing
