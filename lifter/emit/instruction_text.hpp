#pragma once

#include "lifter/emit/part_text.hpp"
#include "lifter/emit/transfers.hpp"

namespace podlift::lifter {

// The pieces of text for single instructions, wherever they come to stand.
class InstructionText {
public:
    InstructionText(const FunctionFacts& facts, Transfers& transfers, std::vector<Trap>& traps)
        : facts_(facts), transfers_(transfers), traps_(traps) {}

    std::string statement(const Site& site);

    // For a branch it says when that is taken, or with `is_opposite` when it is not.
    std::string condition(const Site& site, bool is_opposite = false) const;

    std::string disassembly(const Site& site) const;

    // Lists an open jump or call among the traps.
    void note_if_open(const Site& site);

private:
    std::string working_statement(const Site& site);
    std::string stop_at(const Site& site, std::string_view reason);

    const FunctionFacts& facts_;
    Transfers& transfers_;
    std::vector<Trap>& traps_;
};

// Whether memory holds this form of a patched instruction.
std::string form_condition(const Site& form);

} // namespace podlift::lifter
