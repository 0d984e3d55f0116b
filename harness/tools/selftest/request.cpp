#include "harness/tools/selftest/request.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace podlift::harness::selftest {

Request::Request(ZydisMnemonic mnemonic) {
    request_.machine_mode = ZYDIS_MACHINE_MODE_LEGACY_32;
    request_.mnemonic = mnemonic;
}

Request::Request(const lifter::Instruction& model) {
    const ZydisDecodedOperand unused{};
    ZydisEncoderDecodedInstructionToEncoderRequest(&model.info,
                                                   model.operands.empty() ? &unused : model.operands.data(),
                                                   model.info.operand_count_visible, &request_);
}

Request Request::with_operand(std::size_t position, const ZydisEncoderOperand& operand) const {
    Request changed = *this;
    changed.request_.operands[position] = operand;
    changed.request_.operand_count = std::max<u8>(request_.operand_count, position + 1);
    return changed;
}

Request Request::with_register(std::size_t position, ZydisRegister reg) const {
    return with_operand(position, {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg = {reg}});
}

Request Request::with_immediate(std::size_t position, i64 value) const {
    return with_operand(position, {.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm = {.s = value}});
}

Request Request::with_dword_at(std::size_t position, Address address) const {
    return with_operand(
        position, {.type = ZYDIS_OPERAND_TYPE_MEMORY, .mem = {.displacement = static_cast<i32>(address), .size = 4}});
}

Request Request::with_address(const AddressMode& mode) const {
    const bool is_lea = request_.mnemonic == ZYDIS_MNEMONIC_LEA;
    Request changed = with_prefix(is_lea ? 0 : mode.segment);
    if (mode.is_16_bit()) changed = changed.with_16_bit_addresses();
    for (ZydisEncoderOperand& operand : changed.request_.operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        // The size of lea's operand is that of its address.
        const u16 size = is_lea && mode.is_16_bit() ? 2 : operand.mem.size;
        operand.mem = {mode.base, mode.index, mode.scale, mode.displacement, size};
    }
    return changed;
}

Request Request::with_prefix(ZydisInstructionAttributes prefix) const {
    Request changed = *this;
    changed.request_.prefixes |= prefix;
    return changed;
}

Request Request::with_16_bit_addresses() const {
    Request changed = *this;
    changed.request_.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_16;
    return changed;
}

Request Request::far() const {
    Request changed = *this;
    changed.request_.branch_type = ZYDIS_BRANCH_TYPE_FAR;
    return changed;
}

std::optional<Form> Request::try_encode() const {
    Bytes bytes(ZYDIS_MAX_INSTRUCTION_LENGTH);
    ZyanUSize length = bytes.size();
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request_, bytes.data(), &length))) return std::nullopt;
    bytes.resize(length);
    return Form(std::move(bytes));
}

Form Request::encode() const {
    if (auto form = try_encode()) return std::move(*form);
    throw Error("Zydis cannot encode a form of {}", ZydisMnemonicGetString(request_.mnemonic));
}

} // namespace podlift::harness::selftest
