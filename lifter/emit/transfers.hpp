#pragma once

#include <set>
#include <string>

#include "lifter/emit/operand_text.hpp"
#include "lifter/emit/part_text.hpp"
#include "lifter/emit/parts.hpp"

namespace podlift::lifter {

// The statements for the jumps, branches, calls and returns in one part of a function.
class Transfers {
public:
    Transfers(const FunctionFacts& facts, const Part& part)
        : facts_(facts), names_(facts.names), function_(facts.function), part_(part) {}

    // It may run to several lines. For a branch, it is what happens if the condition holds.
    std::string statement(const Site& site, const OperandText& operands);

    // What comes before a division that raises: if it would fail, the handlers run, and say where to go on.
    std::string divide_error(const Site& site, const OperandText& operands);

    // A goto, unless the target is another function or in another part of this one.
    std::string go_to(Address target);

    // The addresses that the statements made so far go to.
    const std::set<Address>& labels() const { return labels_; }

private:
    std::string call(const Site& site, const OperandText& operands) const;
    std::string jump(const Site& site, const OperandText& operands);
    std::string ret(const Site& site, const OperandText& operands);
    std::string dispatch(const Site& site, const std::string& target);

    const FunctionFacts& facts_;
    const Names& names_;
    const Function& function_;
    const Part& part_;
    std::set<Address> labels_;
};

// Where a near jump or call goes.
std::string near_target(const Site& site, const OperandText& operands);

} // namespace podlift::lifter
