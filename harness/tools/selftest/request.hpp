#pragma once

#include <span>

#include "harness/tools/selftest/forms.hpp"
#include "runtime/types.hpp"

namespace podlift::harness::selftest {

struct AddressMode {
    ZydisRegister base = ZYDIS_REGISTER_NONE;
    ZydisRegister index = ZYDIS_REGISTER_NONE;
    u8 scale = 0;
    i64 displacement = 0;
    ZydisInstructionAttributes segment = 0; // an override

    bool is_16_bit() const { return ZydisRegisterGetClass(base) == ZYDIS_REGCLASS_GPR16; }
};

// An instruction on its way to Zydis's encoder. Each change gives a changed copy.
class Request {
public:
    explicit Request(ZydisMnemonic mnemonic);
    explicit Request(const lifter::Instruction& model);

    // The position of an operand may be one past the last.
    Request with_register(std::size_t position, ZydisRegister reg) const;
    Request with_immediate(std::size_t position, i64 value) const;
    Request with_dword_at(std::size_t position, Address address) const;
    // For the memory operand that it has.
    Request with_address(const AddressMode& mode) const;
    Request with_prefix(ZydisInstructionAttributes prefix) const;
    // For an instruction whose address or counter is implied.
    Request with_16_bit_addresses() const;
    Request far() const;

    // Nothing if the encoder knows no such instruction.
    std::optional<Form> try_encode() const;
    // Throws Error then.
    Form encode() const;

private:
    Request with_operand(std::size_t position, const ZydisEncoderOperand& operand) const;

    ZydisEncoderRequest request_{};
};

} // namespace podlift::harness::selftest
