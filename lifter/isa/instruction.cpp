#include "lifter/isa/instruction.hpp"

#include <algorithm>
#include <array>

namespace podlift::lifter {
namespace {

ZydisDecoder make_decoder() {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    // Later processors gave these encodings new meanings; to a Pentium Pro they are bsf, bsr and nop.
    for (const auto mode : {ZYDIS_DECODER_MODE_TZCNT, ZYDIS_DECODER_MODE_LZCNT, ZYDIS_DECODER_MODE_CET,
                            ZYDIS_DECODER_MODE_MPX, ZYDIS_DECODER_MODE_CLDEMOTE}) {
        ZydisDecoderEnableMode(&decoder, mode, ZYAN_FALSE);
    }
    return decoder;
}

ZydisFormatter make_formatter(bool shows_size) {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, shows_size);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
        ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
    }
    return formatter;
}

// Zydis files the integer instructions that came with SSE under the Pentium MMX.
constexpr std::array sse_additions_to_mmx{ZYDIS_MNEMONIC_MASKMOVQ, ZYDIS_MNEMONIC_MOVNTQ,   ZYDIS_MNEMONIC_PAVGB,
                                          ZYDIS_MNEMONIC_PAVGW,    ZYDIS_MNEMONIC_PEXTRW,   ZYDIS_MNEMONIC_PINSRW,
                                          ZYDIS_MNEMONIC_PMAXSW,   ZYDIS_MNEMONIC_PMAXUB,   ZYDIS_MNEMONIC_PMINSW,
                                          ZYDIS_MNEMONIC_PMINUB,   ZYDIS_MNEMONIC_PMOVMSKB, ZYDIS_MNEMONIC_PMULHUW,
                                          ZYDIS_MNEMONIC_PSADBW,   ZYDIS_MNEMONIC_PSHUFW};

} // namespace

std::optional<Instruction> decode(std::span<const u8> bytes, Address address) {
    static const ZydisDecoder decoder = make_decoder();
    Instruction instruction{.address = address};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (bytes.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &instruction.info,
                                                              operands.data()))) {
        return std::nullopt;
    }
    instruction.operands.assign(operands.begin(), operands.begin() + instruction.info.operand_count);
    return instruction;
}

Flow Instruction::flow() const {
    if (restriction() != Restriction::none) return Flow::stop;
    switch (mnemonic()) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_RSM:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3: return Flow::stop;
    default: break;
    }
    switch (info.meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR: return Flow::jump;
    case ZYDIS_CATEGORY_COND_BR: return Flow::branch;
    case ZYDIS_CATEGORY_CALL: return Flow::call;
    case ZYDIS_CATEGORY_RET: return Flow::ret;
    default: return Flow::next;
    }
}

std::optional<Address> Instruction::direct_target() const {
    if (visible().empty()) return std::nullopt;
    const ZydisDecodedOperand& operand = operands[0];
    if (operand.type == ZYDIS_OPERAND_TYPE_POINTER) return operand.ptr.offset;
    if (operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !operand.imm.is_relative) return std::nullopt;
    const Address target = next() + static_cast<u32>(operand.imm.value.u);
    return info.operand_width == 16 ? target & 0xffff : target;
}

Restriction Instruction::restriction() const {
    switch (mnemonic()) {
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER: return Restriction::system_call;
    case ZYDIS_MNEMONIC_LAR:
    case ZYDIS_MNEMONIC_LSL:
    case ZYDIS_MNEMONIC_SGDT:
    case ZYDIS_MNEMONIC_SIDT:
    case ZYDIS_MNEMONIC_SLDT:
    case ZYDIS_MNEMONIC_SMSW:
    case ZYDIS_MNEMONIC_STR:
    case ZYDIS_MNEMONIC_VERR:
    case ZYDIS_MNEMONIC_VERW: return Restriction::system_state;
    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_STI:
    case ZYDIS_MNEMONIC_LGDT:
    case ZYDIS_MNEMONIC_RDPMC: return Restriction::privileged;
    default: break;
    }
    const bool port_access = info.meta.category == ZYDIS_CATEGORY_IO || info.meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
    return port_access || (info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ? Restriction::privileged
                                                                              : Restriction::none;
}

bool Instruction::is_x87() const {
    return mnemonic() == ZYDIS_MNEMONIC_FWAIT ||
           (info.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && (info.opcode & 0xf8) == 0xd8);
}

bool Instruction::is_mmx() const { return info.meta.isa_set == ZYDIS_ISA_SET_PENTIUMMMX; }

bool Instruction::is_repeated() const {
    constexpr auto prefixes = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
    return info.meta.category == ZYDIS_CATEGORY_STRINGOP && (info.attributes & prefixes) != 0;
}

bool Instruction::is_supported() const {
    switch (info.meta.isa_set) {
    case ZYDIS_ISA_SET_I86:
    case ZYDIS_ISA_SET_I186:
    case ZYDIS_ISA_SET_I286REAL:
    case ZYDIS_ISA_SET_I286PROTECTED:
    case ZYDIS_ISA_SET_I386:
    case ZYDIS_ISA_SET_I486REAL:
    case ZYDIS_ISA_SET_I486:
    case ZYDIS_ISA_SET_PENTIUMREAL:
    case ZYDIS_ISA_SET_LAHF:
    case ZYDIS_ISA_SET_X87:
    case ZYDIS_ISA_SET_CMOV:
    case ZYDIS_ISA_SET_FCMOV:
    case ZYDIS_ISA_SET_PPRO:
    case ZYDIS_ISA_SET_RDPMC:
    case ZYDIS_ISA_SET_FAT_NOP:
    case ZYDIS_ISA_SET_PAUSE: return true;
    case ZYDIS_ISA_SET_PENTIUMMMX: return std::ranges::count(sse_additions_to_mmx, mnemonic()) == 0;
    default: return false;
    }
}

std::string Instruction::text() const {
    static const ZydisFormatter terse = make_formatter(false), sized = make_formatter(true);
    // Zydis leaves out the size of a lone operand, although `fld` can have three.
    const ZydisFormatter& formatter = visible().size() == 1 && flow() == Flow::next ? sized : terse;
    std::array<char, 256> line{};
    const ZydisDecodedOperand unused{}; // Zydis aborts on a null pointer even if there are no operands
    ZydisFormatterFormatInstruction(&formatter, &info, operands.empty() ? &unused : operands.data(),
                                    info.operand_count_visible, line.data(), line.size(), address, nullptr);
    return line.data();
}

} // namespace podlift::lifter
