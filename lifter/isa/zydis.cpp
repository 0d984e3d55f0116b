#include "lifter/isa/zydis.hpp"

#include <algorithm>
#include <map>
#include <sstream>

#define PODLIFT_QUOTE(...) #__VA_ARGS__
#define PODLIFT_TEXT_OF(...) PODLIFT_QUOTE(__VA_ARGS__)

namespace podlift::lifter {
namespace {

using File = Register::File;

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

bool decode_into(zydis::Decoded& decoded, std::span<const u8> bytes) {
    static const ZydisDecoder decoder = make_decoder();
    return !bytes.empty() && ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &decoded.info,
                                                                 decoded.operands.data()));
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

// It is indexed by Zydis's mnemonics.
const std::vector<Kind>& kind_table() {
    static const std::vector<Kind> table = [] {
        std::map<std::string, Kind> named{{"pushfd", Kind::pushf}, {"popfd", Kind::popf}, {"iretd", Kind::iret}};
        std::istringstream names(PODLIFT_TEXT_OF(PODLIFT_KINDS));
        u16 number = 0;
        for (std::string name; names >> name;) named[name.substr(0, name.find_last_not_of("_,") + 1)] = Kind{++number};
        std::vector<Kind> kinds;
        for (const std::string& name : all_mnemonic_names()) {
            const auto found = named.find(name);
            kinds.push_back(found == named.end() ? Kind::other : found->second);
        }
        return kinds;
    }();
    return table;
}

// The mnemonic does not tell, since SSE2 has a movsd and a cmpsd of its own.
Kind string_kind(u8 opcode) {
    switch (opcode & ~1) { // without the bit for the width
    case 0x6c: return Kind::ins;
    case 0x6e: return Kind::outs;
    case 0xa4: return Kind::movs;
    case 0xa6: return Kind::cmps;
    case 0xaa: return Kind::stos;
    case 0xac: return Kind::lods;
    default: return Kind::scas;
    }
}

Kind kind_of(const ZydisDecodedInstruction& info) {
    switch (info.meta.category) {
    case ZYDIS_CATEGORY_SETCC: return Kind::setcc;
    case ZYDIS_CATEGORY_CMOV: return Kind::cmovcc;
    case ZYDIS_CATEGORY_FCMOV: return Kind::fcmovcc;
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_IOSTRINGOP: return string_kind(info.opcode);
    default: break;
    }
    const bool is_jcc = info.meta.category == ZYDIS_CATEGORY_COND_BR && info.opcode >= 0x70 && info.opcode <= 0x8f;
    return is_jcc ? Kind::jcc : kind_table()[info.mnemonic];
}

std::optional<Condition> condition_of(Kind kind, const ZydisDecodedInstruction& info) {
    if (kind == Kind::jcc || kind == Kind::setcc || kind == Kind::cmovcc)
        return static_cast<Condition>(info.opcode % 16);
    if (kind != Kind::fcmovcc) return std::nullopt;
    constexpr Condition conditions[] = {Condition::b, Condition::e, Condition::be, Condition::p};
    const Condition condition = conditions[info.raw.modrm.reg];
    return info.opcode == 0xda ? condition : opposite(condition);
}

Category category_of(const ZydisDecodedInstruction& info) {
    switch (info.meta.category) {
    case ZYDIS_CATEGORY_DATAXFER: return Category::move;
    case ZYDIS_CATEGORY_BINARY: return Category::arithmetic;
    case ZYDIS_CATEGORY_DECIMAL: return Category::decimal;
    case ZYDIS_CATEGORY_LOGICAL: return Category::logical;
    case ZYDIS_CATEGORY_SHIFT: return Category::shift;
    case ZYDIS_CATEGORY_ROTATE: return Category::rotate;
    case ZYDIS_CATEGORY_BITBYTE: return Category::bit;
    case ZYDIS_CATEGORY_FLAGOP: return Category::flag;
    case ZYDIS_CATEGORY_STRINGOP: return Category::string;
    case ZYDIS_CATEGORY_PUSH: return Category::push;
    case ZYDIS_CATEGORY_POP: return Category::pop;
    case ZYDIS_CATEGORY_UNCOND_BR: return Category::jump;
    case ZYDIS_CATEGORY_COND_BR: return Category::branch;
    case ZYDIS_CATEGORY_CALL: return Category::call;
    case ZYDIS_CATEGORY_RET: return Category::ret;
    case ZYDIS_CATEGORY_INTERRUPT: return Category::interrupt;
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP: return Category::port;
    default: return Category::other;
    }
}

InstructionSet set_of(Kind kind, const ZydisDecodedInstruction& info) {
    // Zydis 4.1 has a set of their own for these, which 4.0 does not know.
    for (const auto mnemonic :
         {ZYDIS_MNEMONIC_FCOMI, ZYDIS_MNEMONIC_FCOMIP, ZYDIS_MNEMONIC_FUCOMI, ZYDIS_MNEMONIC_FUCOMIP}) {
        if (info.mnemonic == mnemonic) return InstructionSet::pentium_pro;
    }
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
    case ZYDIS_ISA_SET_RDPMC:
    case ZYDIS_ISA_SET_PAUSE: return InstructionSet::pentium;
    case ZYDIS_ISA_SET_CMOV:
    case ZYDIS_ISA_SET_FCMOV:
    case ZYDIS_ISA_SET_PPRO:
    case ZYDIS_ISA_SET_FAT_NOP: return InstructionSet::pentium_pro;
    // Zydis files the integer instructions that came with SSE under the Pentium MMX. They have no kinds.
    case ZYDIS_ISA_SET_PENTIUMMMX: return kind == Kind::other ? InstructionSet::later : InstructionSet::mmx;
    default: return InstructionSet::later;
    }
}

File file_of(ZydisRegister reg) {
    switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32: return File::general;
    case ZYDIS_REGCLASS_SEGMENT: return File::segment;
    case ZYDIS_REGCLASS_X87: return File::x87;
    case ZYDIS_REGCLASS_MMX: return File::mmx;
    case ZYDIS_REGCLASS_FLAGS: return File::flags;
    default: return File::other;
    }
}

// It is indexed by Zydis's registers.
const std::vector<Register>& register_table() {
    static const std::vector<Register> table = [] {
        std::vector<Register> registers{reg::none};
        for (int number = 1; number <= ZYDIS_REGISTER_MAX_VALUE; ++number) {
            const auto each = static_cast<ZydisRegister>(number);
            const File file = file_of(each);
            const u8 bits = file == File::other ? 0 : ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LEGACY_32, each);
            registers.push_back(Register::encoded(file, bits, static_cast<u8>(ZydisRegisterGetId(each))));
        }
        return registers;
    }();
    return table;
}

Operand operand_of(Kind kind, const ZydisDecodedOperand& decoded) {
    const std::vector<Register>& registers = register_table();
    Operand operand{.bits = decoded.size,
                    .is_read = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
                    .is_written = (decoded.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
                    .is_overwritten = (decoded.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0};
    if (decoded.visibility == ZYDIS_OPERAND_VISIBILITY_IMPLICIT) operand.visibility = Operand::Visibility::implied;
    if (decoded.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) operand.visibility = Operand::Visibility::hidden;
    switch (decoded.type) {
    case ZYDIS_OPERAND_TYPE_MEMORY:
        operand.type = Operand::Type::memory;
        operand.is_accessed = decoded.mem.type == ZYDIS_MEMOP_TYPE_MEM && kind != Kind::nop;
        operand.memory = {registers[decoded.mem.segment], registers[decoded.mem.base], registers[decoded.mem.index],
                          decoded.mem.scale, static_cast<u32>(decoded.mem.disp.value)};
        break;
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        operand.type = Operand::Type::immediate;
        operand.value = static_cast<u32>(decoded.imm.value.u);
        operand.is_signed = decoded.imm.is_signed != 0;
        operand.is_relative = decoded.imm.is_relative != 0;
        break;
    case ZYDIS_OPERAND_TYPE_POINTER:
        operand.type = Operand::Type::far_pointer;
        operand.value = decoded.ptr.offset;
        operand.selector = decoded.ptr.segment;
        break;
    default: operand.reg = registers[decoded.reg.value];
    }
    return operand;
}

// They are in the order of Prefix.
constexpr std::array<ZydisInstructionAttributes, 11> prefix_attributes{0,
                                                                       ZYDIS_ATTRIB_HAS_LOCK,
                                                                       ZYDIS_ATTRIB_HAS_REP,
                                                                       ZYDIS_ATTRIB_HAS_REPE,
                                                                       ZYDIS_ATTRIB_HAS_REPNE,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_ES,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_CS,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_SS,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_DS,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_FS,
                                                                       ZYDIS_ATTRIB_HAS_SEGMENT_GS};

Encoding encoding_of(const ZydisDecodedInstruction& info, std::span<const u8> bytes) {
    const auto has = [&](ZydisInstructionAttributes attribute) { return (info.attributes & attribute) != 0; };
    const ZydisDecodedInstructionRaw& raw = info.raw;
    Encoding encoding{.prefix_count = raw.prefix_count,
                      .map = Encoding::Map::other,
                      .opcode = info.opcode,
                      .modrm = {raw.modrm.mod, raw.modrm.reg, raw.modrm.rm},
                      .has_modrm = has(ZYDIS_ATTRIB_HAS_MODRM),
                      .accepts_lock = has(ZYDIS_ATTRIB_ACCEPTS_LOCK),
                      .accepts_segment = has(ZYDIS_ATTRIB_ACCEPTS_SEGMENT),
                      .displacement = {raw.disp.offset, raw.disp.size, static_cast<u32>(raw.disp.value)}};
    std::copy_n(bytes.begin(), info.length, encoding.bytes.begin());
    if (info.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT) encoding.map = Encoding::Map::one_byte;
    if (info.opcode_map == ZYDIS_OPCODE_MAP_0F) encoding.map = Encoding::Map::two_byte;
    for (std::size_t i = 0; i < prefix_attributes.size(); ++i)
        encoding.prefixes_in_effect |= has(prefix_attributes[i]) ? 1 << i : 0;
    for (std::size_t i = 0; i < encoding.immediates.size(); ++i)
        encoding.immediates[i] = {raw.imm[i].offset, raw.imm[i].size, static_cast<u32>(raw.imm[i].value.u)};
    return encoding;
}

} // namespace

std::optional<Operation> decode(std::span<const u8> bytes, Address address, bool has_io_privilege) {
    zydis::Decoded decoded;
    if (!decode_into(decoded, bytes)) return std::nullopt;
    const ZydisDecodedInstruction& info = decoded.info;
    const Kind kind = kind_of(info);
    Operation operation{.address = address,
                        .length = info.length,
                        .kind = kind,
                        .category = category_of(info),
                        .set = set_of(kind, info),
                        .condition = condition_of(kind, info),
                        .mnemonic = static_cast<u16>(info.mnemonic),
                        .operand_width = info.operand_width,
                        .address_width = info.address_width,
                        .is_far = info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR,
                        .is_privileged = (info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0,
                        .has_io_privilege = has_io_privilege,
                        .visible_count = info.operand_count_visible,
                        .encoding = encoding_of(info, bytes)};
    operation.operands.reserve(info.operand_count);
    for (const ZydisDecodedOperand& operand : std::span(decoded.operands).first(info.operand_count))
        operation.operands.push_back(operand_of(kind, operand));
    if (const ZydisAccessedFlags* flags = info.cpu_flags)
        operation.listed_flags = {flags->tested, flags->modified, flags->set_0 | flags->set_1, flags->undefined};
    return operation;
}

std::string Register::name() const { return ZydisRegisterGetString(zydis::register_of(*this)); }

std::string_view Operation::name() const { return ZydisMnemonicGetString(static_cast<ZydisMnemonic>(mnemonic)); }

std::string Operation::text() const {
    static const ZydisFormatter terse = make_formatter(false), sized = make_formatter(true);
    // Zydis leaves out the size of a lone operand, although `fld` can have three.
    const ZydisFormatter& formatter = visible().size() == 1 && flow() == Flow::next ? sized : terse;
    const auto decoded = zydis::Decoded::of(*this);
    std::array<char, 256> line{};
    ZydisFormatterFormatInstruction(&formatter, &decoded.info, decoded.operands.data(), visible_count, line.data(),
                                    line.size(), address, nullptr);
    return line.data();
}

std::vector<std::string> all_mnemonic_names() {
    std::vector<std::string> names;
    for (int number = 0; number <= ZYDIS_MNEMONIC_MAX_VALUE; ++number)
        names.emplace_back(ZydisMnemonicGetString(static_cast<ZydisMnemonic>(number)));
    return names;
}

std::vector<std::string> all_register_names() {
    std::vector<std::string> names;
    for (int number = 0; number <= ZYDIS_REGISTER_MAX_VALUE; ++number)
        names.emplace_back(ZydisRegisterGetString(static_cast<ZydisRegister>(number)));
    return names;
}

namespace zydis {

Decoded Decoded::of(const Operation& operation) {
    Decoded decoded{};
    decode_into(decoded, operation.bytes());
    return decoded;
}

ZydisMnemonic mnemonic_of(Kind kind) {
    return static_cast<ZydisMnemonic>(std::ranges::find(kind_table(), kind) - kind_table().begin());
}

ZydisRegister register_of(Register reg) {
    return static_cast<ZydisRegister>(std::ranges::find(register_table(), reg) - register_table().begin());
}

ZydisInstructionAttributes attribute_of(Prefix prefix) { return prefix_attributes[static_cast<std::size_t>(prefix)]; }

} // namespace zydis
} // namespace podlift::lifter
