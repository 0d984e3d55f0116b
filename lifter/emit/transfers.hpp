#pragma once

#include <set>
#include <string>

#include "lifter/emit/operand_text.hpp"

namespace podlift::lifter {

// The statements for one function's jumps, branches, calls and returns.
class Transfers {
public:
    Transfers(const Names& names, const Function& function) : names_(names), function_(function) {}

    // It may run to several lines.
    std::string statement(const Site& site, const OperandText& operands);

    // A goto, or a tail call if the target is another function.
    std::string go_to(Address target);

    // Whether a statement made so far goes to this address.
    bool is_label(Address address) const { return labels_.contains(address); }

private:
    std::string call(const Site& site, const OperandText& operands) const;
    std::string jump(const Site& site, const OperandText& operands);
    std::string ret(const Site& site, const OperandText& operands);
    std::string dispatch(const Site& site, const std::string& target);

    const Names& names_;
    const Function& function_;
    std::set<Address> labels_;
};

} // namespace podlift::lifter
