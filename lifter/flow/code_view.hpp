#pragma once

#include <optional>
#include <vector>

#include "lifter/flow/code_references.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {

// What a call does to its caller's registers.
struct CallEffect {
    RegisterBytes writes = scratch_registers;
    std::optional<u32> pops; // bytes of arguments
};

// The code in which a value is traced backwards. The defaults are those of code about which nothing more is known.
class CodeView {
public:
    virtual ~CodeView() = default;

    // The instructions that can run just before this one, if a call is taken as one step.
    virtual std::vector<const Operation*> predecessors(const Operation& instruction) const = 0;
    // Whether callers come in here.
    virtual bool is_entry(Address) const { return false; }
    virtual const Operation* instruction_at(Address) const { return nullptr; }
    virtual CallEffect effect_of_call(const Operation&) const { return {}; }
    virtual bool is_patched(ByteRange) const { return false; }
    virtual std::vector<DirectStore> stores_into(ByteRange) const { return {}; }
};

} // namespace podlift::lifter
