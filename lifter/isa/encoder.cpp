#include "lifter/isa/encoder.hpp"

#include <algorithm>

#include "lifter/isa/zydis.hpp"
#include "support/error.hpp"

namespace podlift::lifter {

struct Request::Fields : ZydisEncoderRequest {
    static Fields like(const Operation& model) {
        const auto decoded = zydis::Decoded::of(model);
        Fields fields{};
        ZydisEncoderDecodedInstructionToEncoderRequest(&decoded.info, decoded.operands.data(), model.visible_count,
                                                       &fields);
        return fields;
    }

    Fields with(std::size_t position, const ZydisEncoderOperand& operand) const {
        Fields changed = *this;
        changed.operands[position] = operand;
        changed.operand_count = std::max<u8>(operand_count, position + 1);
        return changed;
    }
};

Request::Request(const Fields& fields) : fields_(std::make_shared<const Fields>(fields)) {}

Request::Request(Kind kind)
    : Request(Fields{{.machine_mode = ZYDIS_MACHINE_MODE_LEGACY_32, .mnemonic = zydis::mnemonic_of(kind)}}) {}

Request::Request(const Operation& model) : Request(Fields::like(model)) {}

Request Request::with_register(std::size_t position, Register reg) const {
    return Request(fields_->with(position, {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg = {zydis::register_of(reg)}}));
}

Request Request::with_immediate(std::size_t position, std::int64_t value) const {
    return Request(fields_->with(position, {.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm = {.s = value}}));
}

Request Request::with_dword_at(std::size_t position, Address address) const {
    const auto displacement = static_cast<std::int32_t>(address);
    return Request(
        fields_->with(position, {.type = ZYDIS_OPERAND_TYPE_MEMORY, .mem = {.displacement = displacement, .size = 4}}));
}

Request Request::with_address(const AddressMode& mode) const {
    const bool is_lea = fields_->mnemonic == ZYDIS_MNEMONIC_LEA;
    Fields changed = *fields_;
    if (!is_lea) changed.prefixes |= zydis::attribute_of(mode.segment);
    if (mode.is_16_bit()) changed.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_16;
    for (ZydisEncoderOperand& operand : changed.operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        // The size of lea's operand is that of its address.
        const u16 size = is_lea && mode.is_16_bit() ? 2 : operand.mem.size;
        operand.mem = {zydis::register_of(mode.base), zydis::register_of(mode.index), mode.scale, mode.displacement,
                       size};
    }
    return Request(changed);
}

Request Request::with_prefix(Prefix prefix) const {
    Fields changed = *fields_;
    changed.prefixes |= zydis::attribute_of(prefix);
    return Request(changed);
}

Request Request::with_16_bit_addresses() const {
    Fields changed = *fields_;
    changed.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_16;
    return Request(changed);
}

Request Request::far() const {
    Fields changed = *fields_;
    changed.branch_type = ZYDIS_BRANCH_TYPE_FAR;
    return Request(changed);
}

std::optional<Bytes> Request::try_encode() const {
    Bytes bytes(max_instruction_length);
    ZyanUSize length = bytes.size();
    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(fields_.get(), bytes.data(), &length))) return std::nullopt;
    bytes.resize(length);
    return bytes;
}

Bytes Request::encode() const {
    if (auto bytes = try_encode()) return std::move(*bytes);
    throw Error("Zydis cannot encode a form of {}", ZydisMnemonicGetString(fields_->mnemonic));
}

} // namespace podlift::lifter
