#include "harness/tools/selftest/opcodes.hpp"

#include <algorithm>
#include <set>

namespace podlift::harness::selftest {
namespace {

using lifter::Instruction;

bool has_encoding(const Instruction& instruction, ZydisOperandEncoding encoding) {
    return std::ranges::count(instruction.operands, encoding, &ZydisDecodedOperand::encoding) != 0;
}

// The first of each kind names two different registers, and neither is eax or esp.
Bytes modrm_bytes() {
    Bytes bytes;
    for (const u8 reg : {2, 3, 4, 5, 6, 7, 0, 1}) {
        bytes.push_back(reg << 3 | 3);
        for (const u8 rm : {1, 2, 3, 4, 5, 6, 7, 0}) bytes.push_back(0xc0 | reg << 3 | rm);
    }
    return bytes;
}

// Its result is undefined.
bool is_short_bswap(const Instruction& instruction) {
    return instruction.mnemonic() == ZYDIS_MNEMONIC_BSWAP && instruction.info.operand_width == 16;
}

} // namespace

OpcodeKey opcode_key(const Instruction& instruction) {
    const ZydisDecodedInstruction& info = instruction.info;
    const bool ignores_reg = info.meta.category == ZYDIS_CATEGORY_SETCC || info.mnemonic == ZYDIS_MNEMONIC_NOP;
    const bool reg_is_opcode = !ignores_reg && !has_encoding(instruction, ZYDIS_OPERAND_ENCODING_MODRM_REG);
    OpcodeKey key{info.mnemonic, info.opcode_map,
                  has_encoding(instruction, ZYDIS_OPERAND_ENCODING_OPCODE) ? info.opcode & ~7U : info.opcode,
                  reg_is_opcode ? info.raw.modrm.reg : 0U};
    if (instruction.flow() == lifter::Flow::stop) return key; // it never gets to its operands
    for (const ZydisDecodedOperand& operand : instruction.operands) {
        const bool is_register = operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
        const ZydisRegisterClass kind = is_register ? ZydisRegisterGetClass(operand.reg.value) : ZYDIS_REGCLASS_INVALID;
        if (kind == ZYDIS_REGCLASS_FLAGS) continue;
        key.insert(key.end(),
                   {operand.type, operand.size, kind == ZYDIS_REGCLASS_SEGMENT ? unsigned{operand.reg.value} : 0U});
    }
    if (instruction.flow() != lifter::Flow::next) key.push_back(info.operand_width);
    return key;
}

std::vector<Form> walk_opcode_map() {
    std::vector<Form> found;
    std::set<OpcodeKey> seen;
    const Bytes modrms = modrm_bytes();
    for (const Bytes& head : {Bytes{}, Bytes{0x0f}, Bytes{0x66}, Bytes{0x66, 0x0f}}) {
        const bool is_escaped = std::ranges::count(head, 0x0f) != 0;
        for (unsigned opcode = 0; opcode < 256; ++opcode) {
            for (const u8 modrm : modrms) {
                Bytes bytes = head;
                bytes.insert(bytes.end(), {static_cast<u8>(opcode), modrm, 0x0b, 0x96, 0x35, 0xa7, 0x5c});
                const auto instruction = lifter::decode(bytes, 0);
                if (!instruction || !instruction->is_supported() || is_short_bswap(*instruction)) continue;
                const ZydisDecodedInstruction& info = instruction->info;
                const bool is_this_entry = info.raw.prefix_count == std::ranges::count(head, 0x66) &&
                                           is_escaped == (info.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT);
                if (!is_this_entry || !seen.insert(opcode_key(*instruction)).second) continue;
                bytes.resize(info.length);
                found.emplace_back(std::move(bytes));
            }
        }
    }
    return found;
}

} // namespace podlift::harness::selftest
