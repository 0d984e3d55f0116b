#pragma once

#include <string>

#include "lifter/emit/names.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// One instruction's operands as C++ expressions.
class OperandText {
public:
    OperandText(const Site& site, const Names& names) : instruction(*site.instruction), site_(site), names_(names) {}

    // A register, a cell of memory or an immediate.
    std::string operator[](std::size_t number) const;

    // These are for a comparison, in which both sides must have the same signedness.
    std::string as_signed(std::size_t number) const;
    std::string as_unsigned(std::size_t number) const;

    // The instruction's explicit memory operand, if it has one.
    const Operand* memory() const { return instruction.visible_memory(); }
    // Gives the operand's offset, as lea would, with `extra` added to the displacement.
    std::string offset(u32 extra = 0, const std::string& last_term = "") const;
    // Gives the operand's address, with the base of fs or gs.
    std::string address(u32 extra = 0, const std::string& last_term = "") const;

    // "fs_base", "gs_base" or nothing, by the segment prefix.
    std::string segment_base() const;
    // The target of a direct transfer whose distance is patched.
    std::string patched_target() const;

    // "u8", "u16" or "u32"...
    std::string type(std::size_t number) const;
    // The template argument of a stack operation: "<u16>" under an operand-size prefix, else nothing.
    std::string stack_width() const;

    const Operation& instruction;

private:
    std::string immediate(std::size_t number) const;

    const Site& site_;
    const Names& names_;
};

// Small numbers in decimal, the rest in hex.
std::string number_text(u32 value);

std::string condition_text(Condition condition);

} // namespace podlift::lifter
