#pragma once

#include "harness/engines/operands.hpp"
#include "harness/tools/selftest/suite.hpp"
#include "harness/tools/selftest/values.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::harness::selftest {

// The cases of one form. Each depends only on the seed, the form and its index.
class FormCases {
public:
    FormCases(const FormRoutine& routine, u64 seed);

    // It is valid until the next call.
    const Case& make(u64 index);

    // What the form reads in the last case, a line for each operand.
    std::vector<std::string> operands_text() const;

private:
    struct MemoryOperand {
        const lifter::Operand* operand;
        AddressFormula formula;
        RegisterPart aimed_by; // the register that moves the address
        u32 step;              // by how much
    };

    void draw_registers();
    void suit_registers();
    Address draw_address(u32 size);
    void aim(const MemoryOperand& memory);
    void fill(const MemoryOperand& memory);
    Bytes x87_operand(u32 size);
    Bytes integer_operand(u32 size);
    Bytes transfer_operand(u32 size);
    void fill_string(Address address, u32 element);
    u32 draw_target();
    u16 draw_selector();
    void set(const RegisterPart& part, u32 value);
    void store(Address address, Bytes bytes);

    const FormRoutine& routine_;
    const lifter::Operation* instruction_; // null if the form has no operands to draw
    const lifter::X87Form* x87_ = nullptr;
    std::optional<Segment> loaded_segment_;
    std::vector<MemoryOperand> memory_;
    u64 seed_;
    Values values_{0};
    Case case_;
    Cpu cpu_; // before the form, which is not always at the entry
};

} // namespace podlift::harness::selftest
