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

    // A goto, unless the target is in another function or another part of this one.
    std::string go_to(Address from, Address target);

    // Whether a statement made so far goes to this address.
    bool is_label(Address address) const { return labels_.contains(address); }
    // Where those statements go from another part.
    const std::set<Address>& ways_in() const { return ways_in_; }

    // The lowest address and the name of the part that has an instruction.
    const Names::Parts::value_type& part_of(Address address) const;

private:
    std::string call(const Site& site, const OperandText& operands) const;
    std::string jump(const Site& site, const OperandText& operands);
    std::string ret(const Site& site, const OperandText& operands);
    std::string dispatch(const Site& site, const std::string& target);

    const Names& names_;
    const Function& function_;
    std::set<Address> labels_, ways_in_;
};

} // namespace podlift::lifter
