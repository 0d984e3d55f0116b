#include "lifter/isa/opcodes.hpp"

#include <algorithm>
#include <set>

#include "lifter/isa/flag_effect.hpp"
#include "lifter/isa/zydis.hpp"

namespace podlift::lifter {
namespace {

bool has_encoding(const zydis::Decoded& decoded, ZydisOperandEncoding encoding) {
    const auto operands = std::span(decoded.operands).first(decoded.info.operand_count);
    return std::ranges::count(operands, encoding, &ZydisDecodedOperand::encoding) != 0;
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

} // namespace

OpcodeKey opcode_key(const Operation& instruction) {
    const auto decoded = zydis::Decoded::of(instruction);
    const ZydisDecodedInstruction& info = decoded.info;
    const bool ignores_reg = instruction.kind == Kind::setcc || instruction.kind == Kind::nop;
    const bool reg_is_opcode = !ignores_reg && !has_encoding(decoded, ZYDIS_OPERAND_ENCODING_MODRM_REG);
    OpcodeKey key{info.mnemonic, info.opcode_map,
                  has_encoding(decoded, ZYDIS_OPERAND_ENCODING_OPCODE) ? info.opcode & ~7U : info.opcode,
                  reg_is_opcode ? info.raw.modrm.reg : 0U};
    if (instruction.flow() == Flow::stop) return key; // it never gets to its operands
    for (const Operand& operand : instruction.operands) {
        if (operand.reg.file == Register::File::flags) continue;
        key.insert(key.end(), {static_cast<unsigned>(operand.type), operand.bits,
                               operand.reg.is_segment() ? operand.reg.number + 1U : 0U});
    }
    if (instruction.flow() != Flow::next) key.push_back(info.operand_width);
    return key;
}

std::vector<Bytes> walk_opcode_map() {
    std::vector<Bytes> found;
    std::set<OpcodeKey> seen;
    const Bytes modrms = modrm_bytes();
    for (const Bytes& head : {Bytes{}, Bytes{0x0f}, Bytes{0x66}, Bytes{0x66, 0x0f}}) {
        const bool is_escaped = std::ranges::count(head, 0x0f) != 0;
        for (unsigned opcode = 0; opcode < 256; ++opcode) {
            for (const u8 modrm : modrms) {
                Bytes bytes = head;
                bytes.insert(bytes.end(), {static_cast<u8>(opcode), modrm, 0x0b, 0x96, 0x35, 0xa7, 0x5c});
                const auto instruction = decode(bytes, 0);
                if (!instruction || !instruction->is_supported() || has_undefined_result(*instruction, 0)) continue;
                const Encoding& encoding = instruction->encoding;
                const bool is_this_entry = encoding.prefix_count == std::ranges::count(head, 0x66) &&
                                           is_escaped == (encoding.map != Encoding::Map::one_byte);
                if (!is_this_entry || !seen.insert(opcode_key(*instruction)).second) continue;
                bytes.resize(instruction->length);
                found.push_back(std::move(bytes));
            }
        }
    }
    return found;
}

std::optional<u32> prefix_that_changes_bit_scan(const Operation& instruction) {
    constexpr u8 rep = 0xf3;
    if (instruction.kind != Kind::bsf && instruction.kind != Kind::bsr) return std::nullopt;
    const auto prefixes = instruction.bytes().first(instruction.encoding.prefix_count);
    const auto last = std::find(prefixes.rbegin(), prefixes.rend(), rep);
    return last == prefixes.rend() ? std::nullopt : std::optional<u32>(prefixes.rend() - last - 1);
}

} // namespace podlift::lifter
