#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "lifter/flow/code_view.hpp"

namespace podlift::lifter {

// A register's low bytes, or memory at a fixed distance from a register or at a fixed address.
struct Holder {
    Register reg; // 32 bits wide
    bool in_memory = false;
    u32 offset = 0;
    u32 size = 4;

    bool is_on_stack() const { return in_memory && (reg == reg::esp || reg == reg::ebp); }
    bool starts_with(const Holder& other) const {
        return reg == other.reg && in_memory == other.in_memory && offset == other.offset;
    }
    auto operator<=>(const Holder&) const = default;
};

// Nothing for an immediate, a register such as ah, or memory with an index or in the thread's block.
std::optional<Holder> holder_of(const Operand& operand);

// Where the search for a value ended, on one path.
struct Origin {
    enum class Kind {
        written, // by the instruction
        pushed,  // by the instruction, which is a push or a call that only pushes its address
        bounded, // the instruction is a branch that lets no value above `last` through
        entry,   // the value came with the caller
        lost,
    };

    Kind kind = Kind::lost;
    const Operation* instruction = nullptr;
    Holder holder; // as it is addressed there
    u32 last = 0;
};

struct Origins {
    std::vector<Origin> list;
    bool passes_call = false;
    bool takes_stack_address = false; // so a callee may have a pointer to the holder
};

// Searches every path to `user` for what gave the holder its value. Stores through other pointers are not seen.
// Each instruction that it passes uses up one unit of `effort`.
Origins find_origins(const Image& image, const CodeView& code, const Operation& user, const Holder& holder,
                     std::size_t& effort);

} // namespace podlift::lifter
