#pragma once

#include <map>
#include <string>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Tells which variable a number in an instruction refers to. A wrong name is worse than none, so in doubt it gives
// none.
class Variables {
public:
    struct Variable {
        std::string name;
        Address address = 0;
        u32 size = 0;           // 0 if nothing shows it
        bool is_listed = false; // in the manifest
    };

    Variables(const Image& image, const std::map<std::string, Address>& listed);

    // The operand is an immediate, or memory whose displacement is the number.
    const Variable* named_by(const Operation& instruction, const Operand& operand) const;

private:
    void add_symbols();
    void estimate_sizes();
    bool is_address(const Operation& instruction, const Operand& operand) const;

    const Image& image_;
    std::map<Address, Variable> variables_;
};

} // namespace podlift::lifter
