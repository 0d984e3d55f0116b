#include "harness/tools/selftest/variants.hpp"

#include <algorithm>

#include "harness/tools/selftest/address_modes.hpp"
#include "harness/tools/selftest/layout.hpp"
#include "harness/tools/selftest/opcodes.hpp"
#include "harness/tools/selftest/values.hpp"

namespace podlift::harness::selftest {
namespace {

using lifter::Instruction;

class Variants {
public:
    explicit Variants(const Form& entry) : model_(*entry.instruction), values_(seed_of(entry.bytes)) {
        for (std::size_t i = 0; i < model_.visible().size(); ++i) {
            const ZydisDecodedOperand& operand = model_.operands[i];
            if (operand.visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT) continue;
            if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) has_address_ = true;
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && kind(i) != ZYDIS_REGCLASS_SEGMENT)
                registers_.push_back(i);
            if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand.imm.is_relative) immediate_ = i;
        }
        has_offset_ = has_address_ && (model_.info.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0;
    }

    std::vector<Form> make() {
        if (!add_ordinary()) return {};
        add_register_variants();
        if (immediate_) add_immediates();
        if (has_offset_) add_offsets();
        if (has_address_ && !has_offset_) add_addresses();
        if ((model_.info.attributes & ZYDIS_ATTRIB_ACCEPTS_LOCK) != 0 && is_full_width())
            add(ordinary().with_prefix(ZYDIS_ATTRIB_HAS_LOCK));
        if (model_.info.meta.category == ZYDIS_CATEGORY_STRINGOP || is({ZYDIS_MNEMONIC_XLAT})) add_strings();
        if (is({ZYDIS_MNEMONIC_LOOP, ZYDIS_MNEMONIC_LOOPE, ZYDIS_MNEMONIC_LOOPNE}) && is_full_width())
            add(ordinary().with_16_bit_addresses());
        return std::move(forms_);
    }

private:
    bool is(std::initializer_list<ZydisMnemonic> mnemonics) const {
        return std::ranges::count(mnemonics, model_.mnemonic()) != 0;
    }
    bool is_full_width() const { return model_.info.operand_width == 32; }
    ZydisRegisterClass kind(std::size_t position) const {
        return ZydisRegisterGetClass(model_.operands[position].reg.value);
    }
    bool is_general(std::size_t position) const {
        return kind(position) != ZYDIS_REGCLASS_X87 && kind(position) != ZYDIS_REGCLASS_MMX;
    }
    bool has_count() const {
        const auto category = model_.info.meta.category;
        return category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE || model_.is_mmx();
    }

    // High bytes, esp and st0 have variants of their own.
    u8 ordinary_register(std::size_t position) {
        if (kind(position) == ZYDIS_REGCLASS_GPR8) return values_.below(4);
        if (kind(position) == ZYDIS_REGCLASS_X87) return values_.one_in(2) ? 1 : 2 + values_.below(6);
        return is_general(position) ? values_.one_of({0, 1, 2, 3, 5, 6, 7}) : values_.below(8);
    }

    i64 ordinary_immediate(const ZydisDecodedOperand& operand) {
        if (has_count()) return 2 + values_.below(model_.is_mmx() ? 14 : model_.operands[0].size - 2);
        const unsigned unused = 64 - operand.size;
        const u64 top_aligned = values_.bits() << unused;
        return operand.imm.is_signed ? static_cast<i64>(top_aligned) >> unused
                                     : static_cast<i64>(top_aligned >> unused);
    }

    Request numbered(const Request& request, std::size_t position, u8 number) const {
        return request.with_register(position, ZydisRegisterEncode(kind(position), number));
    }

    // Fresh registers and immediates, and the model's address.
    Request drawn() {
        Request request(model_);
        u8 previous = 8;
        for (const std::size_t position : registers_) {
            u8 number = previous;
            while (number == previous) number = ordinary_register(position);
            request = numbered(request, position, previous = number);
        }
        if (immediate_) request = request.with_immediate(*immediate_, ordinary_immediate(model_.operands[*immediate_]));
        return request;
    }

    Request ordinary() {
        if (has_offset_) return drawn().with_address({.displacement = fixed_operand});
        return has_address_ ? drawn().with_address(flat_modes[values_.below(std::size(flat_modes))]) : drawn();
    }

    // A draw may suit a shorter opcode, so it takes several to know that the encoder never picks this one.
    bool add_ordinary() {
        for (int attempt = 0; attempt < 20; ++attempt) {
            auto form = ordinary().try_encode();
            if (!form || !form->instruction || opcode_key(*form->instruction) != opcode_key(model_)) continue;
            forms_.push_back(std::move(*form));
            return true;
        }
        return false;
    }

    void add(const Request& request) { forms_.push_back(request.encode()); }
    void add_addressing(const Request& request) {
        add(request);
        forms_.back().family = Family::addressing;
    }

    void add_register_variants() {
        if (registers_.empty() || model_.mnemonic() == ZYDIS_MNEMONIC_NOP) return;
        const std::size_t first = registers_.front(), last = registers_.back();
        const bool is_pair = first != last && is_general(first) == is_general(last);
        const bool is_condition =
            model_.info.meta.category == ZYDIS_CATEGORY_SETCC || model_.info.meta.category == ZYDIS_CATEGORY_CMOV;
        if (is_condition && model_.info.opcode % 16 > 1) return; // the conditions share all else
        const u8 number = values_.below(4);
        if (kind(last) == ZYDIS_REGCLASS_GPR8) {
            add(numbered(numbered(ordinary(), first, number), last, number + 4));
            if (is_pair && kind(first) == kind(last))
                add(numbered(numbered(ordinary(), first, number + 4), last, number));
        }
        if (is_pair) add(numbered(numbered(ordinary(), first, number), last, number));
        if (kind(first) == ZYDIS_REGCLASS_X87) add(numbered(ordinary(), first, 0));

        // These also use eax or edx without naming it.
        const bool uses_accumulator = is({ZYDIS_MNEMONIC_CMPXCHG, ZYDIS_MNEMONIC_MUL, ZYDIS_MNEMONIC_DIV,
                                          ZYDIS_MNEMONIC_IDIV, ZYDIS_MNEMONIC_IMUL}) &&
                                      model_.operands.size() > model_.visible().size() + 1;
        if (uses_accumulator && !has_address_) {
            add(numbered(ordinary(), first, 0));
            add(numbered(ordinary(), first, kind(first) == ZYDIS_REGCLASS_GPR8 ? 4 : 2));
        }
        if (has_count() && !immediate_ && !has_address_ && is_general(first) && is_full_width())
            add(numbered(ordinary(), first, 1)); // ecx holds the count too
        if (is({ZYDIS_MNEMONIC_PUSH, ZYDIS_MNEMONIC_POP}) ||
            (is_full_width() && is({ZYDIS_MNEMONIC_XCHG, ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_LSS})))
            add(numbered(ordinary(), first, 4));
    }

    void add_immediates() {
        const auto add_each = [&](std::initializer_list<i64> immediates) {
            for (const i64 immediate : immediates) add(ordinary().with_immediate(*immediate_, immediate));
        };
        const i64 width = model_.operands[0].size;
        if (is({ZYDIS_MNEMONIC_AAM, ZYDIS_MNEMONIC_AAD})) add_each({0, 10});
        if (is({ZYDIS_MNEMONIC_ENTER})) {
            for (const i64 level : {0, 1, 2, 32}) add(ordinary().with_immediate(0, 6 * level).with_immediate(1, level));
        }
        if (!has_count() || has_address_) return;
        if (model_.is_mmx())
            return add_each({0, model_.info.opcode == 0x71 ? 16 : model_.info.opcode == 0x72 ? 32 : 64});
        // A 16-bit double shift past 16 is undefined.
        if (is({ZYDIS_MNEMONIC_SHLD, ZYDIS_MNEMONIC_SHRD})) return add_each({0, 1, width, 0xe3});
        width == 32 ? add_each({32, 0xff}) : add_each({width, width + 1});
    }

    void add_offsets() {
        if (!is_full_width()) return;
        const Request in_fs =
            drawn().with_address({.displacement = fixed_operand - fs_base, .segment = ZYDIS_ATTRIB_HAS_SEGMENT_FS});
        add_addressing(in_fs);
        add_addressing(in_fs.with_16_bit_addresses());
    }

    void add_addresses() {
        const bool is_plain_move = model_.info.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT &&
                                   (model_.info.opcode == 0x89 || model_.info.opcode == 0x8b);
        if (is_full_width() && (is_plain_move || is({ZYDIS_MNEMONIC_LEA}))) return add_every_address();

        // These work on their address, or take more than one value from it.
        if (is({ZYDIS_MNEMONIC_BT, ZYDIS_MNEMONIC_BTS, ZYDIS_MNEMONIC_POP, ZYDIS_MNEMONIC_BOUND, ZYDIS_MNEMONIC_LES,
                ZYDIS_MNEMONIC_LEA, ZYDIS_MNEMONIC_CALL, ZYDIS_MNEMONIC_CMPXCHG8B, ZYDIS_MNEMONIC_FNSTENV,
                ZYDIS_MNEMONIC_FBLD, ZYDIS_MNEMONIC_MOVQ}))
            add_addressing(drawn().with_address(short_modes[values_.below(std::size(short_modes))]));
        if (is({ZYDIS_MNEMONIC_PUSH, ZYDIS_MNEMONIC_POP, ZYDIS_MNEMONIC_CALL})) {
            for (const AddressMode& mode : stack_modes) add_addressing(drawn().with_address(mode));
        }
        // These write a register, which may be the one that gives the address.
        if (is_full_width() && is({ZYDIS_MNEMONIC_XCHG, ZYDIS_MNEMONIC_XADD, ZYDIS_MNEMONIC_CMPXCHG, ZYDIS_MNEMONIC_LDS,
                                   ZYDIS_MNEMONIC_MUL, ZYDIS_MNEMONIC_CMPXCHG8B})) {
            const Request request = drawn().with_address({ZYDIS_REGISTER_EAX});
            add_addressing(registers_.empty() ? request : numbered(request, registers_[0], 0));
        }
    }

    void add_every_address() {
        for (const AddressMode& mode : flat_modes) add_addressing(drawn().with_address(mode));
        for (const AddressMode& mode : stack_modes) add_addressing(drawn().with_address(mode));
        for (const AddressMode& mode : short_modes) add_addressing(drawn().with_address(mode));
        add_addressing(
            numbered(drawn(), registers_[0], 1).with_address({.displacement = static_cast<i32>(fixed_operand)}));
        add_addressing(drawn().with_address({ZYDIS_REGISTER_BX}));
        if (is({ZYDIS_MNEMONIC_LEA})) return;
        for (const auto segment : segment_overrides) add_addressing(ordinary().with_prefix(segment));
    }

    void add_strings() {
        const Request plain(model_);
        std::vector<Request> repeats;
        for (const auto prefix : {ZYDIS_ATTRIB_HAS_REP, ZYDIS_ATTRIB_HAS_REPE, ZYDIS_ATTRIB_HAS_REPNE}) {
            if (plain.with_prefix(prefix).try_encode()) repeats.push_back(plain.with_prefix(prefix));
        }
        for (const Request& repeated : repeats) add(repeated);
        if (model_.info.operand_width == 16) return;
        const Request usual = repeats.empty() ? plain : repeats.front();
        // es:edi cannot be overridden.
        const bool has_source = (model_.info.attributes & ZYDIS_ATTRIB_ACCEPTS_SEGMENT) != 0;
        add(usual.with_16_bit_addresses().with_prefix(has_source ? ZYDIS_ATTRIB_HAS_SEGMENT_FS : 0));
        if (has_source) add(usual.with_prefix(ZYDIS_ATTRIB_HAS_SEGMENT_GS));
    }

    const Instruction& model_;
    Values values_;
    std::vector<std::size_t> registers_; // the operands that the encoding is free to choose
    std::optional<std::size_t> immediate_;
    bool has_address_ = false;
    bool has_offset_ = false; // the address is all in the instruction
    std::vector<Form> forms_;
};

} // namespace

std::vector<Form> variants_of(const Form& entry) {
    if (entry.instruction->flow() == lifter::Flow::stop)
        return {Request(*entry.instruction).try_encode().value_or(entry)};
    std::vector<Form> forms = Variants(entry).make();
    if (forms.empty()) forms.push_back(entry);
    return forms;
}

} // namespace podlift::harness::selftest
