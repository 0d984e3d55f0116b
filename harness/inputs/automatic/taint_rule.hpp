#pragma once

#include <optional>
#include <vector>

#include "harness/engines/environment.hpp"
#include "harness/engines/operands.hpp"

namespace podlift::harness::automatic {

struct TaintOperand {
    enum class Kind { other, general, memory, immediate, fpu };
    Kind kind = Kind::other;
    u32 size = 0;
    bool is_read = false, is_written = false;
    RegisterPart part;
    u32 value = 0; // an immediate, or a displacement
    std::optional<AddressFormula> formula;
    RegisterPart base, index;
    int index_shift = 0;
};

// An instruction, reduced to how it passes inputs on.
struct TaintRule {
    enum class Action {
        nothing,
        mix, // all that it writes comes from all that it reads
        clear,
        move,
        conditional_move,
        exchange,
        load_address,
        add,
        subtract,
        negate,
        count, // inc and dec
        compare,
        test,
        mask,
        combine, // or and xor
        shift_left,
        shift_right,
        divide,
        string,
        push_all,
        pop_all,
        leave,
        branch,
        counted_branch,
        set,
        transfer, // its first operand is the target, unless that is fixed
        stub,
    };

    TaintRule(const Environment& environment, Address address, const std::optional<lifter::Operation>& instruction);

    Action action = Action::nothing;
    std::vector<TaintOperand> operands; // the destination first; without the stack pointer of a push or a pop
    Address next = 0;
    std::optional<lifter::Condition> condition;
    bool sets_flags = false, is_jump = false;
    bool is_repeated = false, stops_early = false, repeats_while_equal = false;
    bool is_x87 = false, reads_real = false;
    int x87_reads = 0, x87_growth = 0;
    bool loses_x87_depth = false;
};

} // namespace podlift::harness::automatic
