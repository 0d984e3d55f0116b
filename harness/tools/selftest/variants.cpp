#include "harness/tools/selftest/forms.hpp"

#include <algorithm>

#include "harness/tools/selftest/layout.hpp"
#include "harness/tools/selftest/values.hpp"
#include "lifter/isa/encoder.hpp"
#include "lifter/isa/opcodes.hpp"

namespace podlift::harness::selftest {
namespace {

namespace reg = lifter::reg;
using lifter::AddressMode;
using lifter::Kind;
using lifter::Operation;
using lifter::Prefix;
using lifter::Request;

// Each has a register by which a case can aim it anywhere.
constexpr AddressMode flat_modes[] = {
    {reg::esi},
    {reg::edi, {}, 0, 0x7f},
    {reg::ebp, {}, 0, -0x80},
    {reg::ebx, {}, 0, 0x7654321},
    {reg::esi, {}, 0, INT32_MIN},
    {reg::esi, reg::edi, 1},
    {reg::edi, reg::eax, 2, -3},
    {reg::ebp, reg::ecx, 4, -0x12345},
    {reg::ebx, reg::edx, 8, 0x1000},
    {{}, reg::ebp, 4, 0x401001},
    {reg::edi, reg::edi, 2, 5},
};

constexpr AddressMode stack_modes[] = {
    {reg::esp},
    {reg::esp, {}, 0, -6},
};

// Without fs, 16-bit addresses would reach only the first 64 KiB, where nothing is mapped.
constexpr AddressMode short_modes[] = {
    {reg::bx, reg::si, 1, 0, Prefix::fs},      {reg::bx, reg::di, 1, -2, Prefix::fs},
    {reg::bp, reg::si, 1, 0x7ff0, Prefix::fs}, {reg::bp, reg::di, 1, -0x4321, Prefix::fs},
    {reg::si, {}, 0, 0, Prefix::fs},           {reg::di, {}, 0, 0x7f, Prefix::fs},
    {reg::bp, {}, 0, 0, Prefix::fs},           {reg::bx, {}, 0, 0x1234, Prefix::fs},
};

constexpr Prefix segment_overrides[] = {Prefix::es, Prefix::cs, Prefix::ss, Prefix::ds, Prefix::fs, Prefix::gs};

class Variants {
public:
    explicit Variants(const Form& entry) : model_(*entry.instruction), values_(seed_of(entry.bytes)) {
        for (std::size_t i = 0; i < model_.visible().size(); ++i) {
            const lifter::Operand& operand = model_.operands[i];
            if (operand.visibility != lifter::Operand::Visibility::chosen) continue;
            if (operand.is_memory()) has_address_ = true;
            if (operand.is_register() && !operand.reg.is_segment()) registers_.push_back(i);
            if (operand.is_immediate() && !operand.is_relative) immediate_ = i;
        }
        has_offset_ = has_address_ && !model_.encoding.has_modrm;
    }

    std::vector<Form> make() {
        if (!add_ordinary()) return {};
        add_register_variants();
        if (immediate_) add_immediates();
        if (has_offset_) add_offsets();
        if (has_address_ && !has_offset_) add_addresses();
        if (model_.encoding.accepts_lock && is_full_width()) add(ordinary().with_prefix(Prefix::lock));
        if (model_.is_string() || is({Kind::xlat})) add_strings();
        if (is({Kind::loop, Kind::loope, Kind::loopne}) && is_full_width()) add(ordinary().with_16_bit_addresses());
        return std::move(forms_);
    }

private:
    bool is(std::initializer_list<Kind> kinds) const { return std::ranges::count(kinds, model_.kind) != 0; }
    bool is_full_width() const { return model_.operand_width == 32; }
    lifter::Register named(std::size_t position) const { return model_.operands[position].reg; }
    bool is_general(std::size_t position) const { return !named(position).is_x87() && !named(position).is_mmx(); }
    bool is_byte(std::size_t position) const { return named(position).bits == 8; }
    bool has_count() const { return model_.is_shift_or_rotate() || model_.is_mmx(); }

    // High bytes, esp and st0 have variants of their own.
    u8 ordinary_register(std::size_t position) {
        if (is_byte(position)) return values_.below(4);
        if (named(position).is_x87()) return values_.one_in(2) ? 1 : 2 + values_.below(6);
        return is_general(position) ? values_.one_of({0, 1, 2, 3, 5, 6, 7}) : values_.below(8);
    }

    i64 ordinary_immediate(const lifter::Operand& operand) {
        if (has_count()) return 2 + values_.below(model_.is_mmx() ? 14 : model_.operands[0].bits - 2);
        const unsigned unused = 64 - operand.bits;
        const u64 top_aligned = values_.bits() << unused;
        return operand.is_signed ? static_cast<i64>(top_aligned) >> unused : static_cast<i64>(top_aligned >> unused);
    }

    Request numbered(const Request& request, std::size_t position, u8 number) const {
        return request.with_register(position,
                                     lifter::Register::encoded(named(position).file, named(position).bits, number));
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
            const auto bytes = ordinary().try_encode();
            const auto encoded = bytes ? lifter::decode(*bytes, 0) : std::nullopt;
            if (!encoded || opcode_key(*encoded) != opcode_key(model_)) continue;
            forms_.emplace_back(*bytes);
            return true;
        }
        return false;
    }

    void add(const Request& request) { forms_.emplace_back(request.encode()); }
    void add_addressing(const Request& request) {
        add(request);
        forms_.back().family = Family::addressing;
    }

    void add_register_variants() {
        if (registers_.empty() || model_.kind == Kind::nop) return;
        const std::size_t first = registers_.front(), last = registers_.back();
        const bool is_pair = first != last && is_general(first) == is_general(last);
        const bool is_condition = model_.kind == Kind::setcc || model_.kind == Kind::cmovcc;
        if (is_condition && model_.encoding.opcode % 16 > 1) return; // the conditions share all else
        const u8 number = values_.below(4);
        if (is_byte(last)) {
            add(numbered(numbered(ordinary(), first, number), last, number + 4));
            if (is_pair && is_byte(first)) add(numbered(numbered(ordinary(), first, number + 4), last, number));
        }
        if (is_pair) add(numbered(numbered(ordinary(), first, number), last, number));
        if (named(first).is_x87()) add(numbered(ordinary(), first, 0));

        // These also use eax or edx without naming it.
        const bool uses_accumulator = is({Kind::cmpxchg, Kind::mul, Kind::div, Kind::idiv, Kind::imul}) &&
                                      model_.operands.size() > model_.visible().size() + 1;
        if (uses_accumulator && !has_address_) {
            add(numbered(ordinary(), first, 0));
            add(numbered(ordinary(), first, is_byte(first) ? 4 : 2));
        }
        if (has_count() && !immediate_ && !has_address_ && is_general(first) && is_full_width())
            add(numbered(ordinary(), first, 1)); // ecx holds the count too
        if (is({Kind::push, Kind::pop}) || (is_full_width() && is({Kind::xchg, Kind::lea, Kind::sub, Kind::lss})))
            add(numbered(ordinary(), first, 4));
    }

    void add_immediates() {
        const auto add_each = [&](std::initializer_list<i64> immediates) {
            for (const i64 immediate : immediates) add(ordinary().with_immediate(*immediate_, immediate));
        };
        const i64 width = model_.operands[0].bits;
        if (is({Kind::aam, Kind::aad})) add_each({0, 10});
        if (is({Kind::enter})) {
            for (const i64 level : {0, 1, 2, 32}) add(ordinary().with_immediate(0, 6 * level).with_immediate(1, level));
        }
        if (!has_count() || has_address_) return;
        if (model_.is_mmx())
            return add_each({0, model_.encoding.opcode == 0x71 ? 16 : model_.encoding.opcode == 0x72 ? 32 : 64});
        // A 16-bit double shift past 16 is undefined.
        if (is({Kind::shld, Kind::shrd})) return add_each({0, 1, width, 0xe3});
        width == 32 ? add_each({32, 0xff}) : add_each({width, width + 1});
    }

    void add_offsets() {
        if (!is_full_width()) return;
        const Request in_fs = drawn().with_address({.displacement = fixed_operand - fs_base, .segment = Prefix::fs});
        add_addressing(in_fs);
        add_addressing(in_fs.with_16_bit_addresses());
    }

    void add_addresses() {
        const bool is_plain_move = model_.encoding.map == lifter::Encoding::Map::one_byte &&
                                   (model_.encoding.opcode == 0x89 || model_.encoding.opcode == 0x8b);
        if (is_full_width() && (is_plain_move || is({Kind::lea}))) return add_every_address();

        // These work on their address, or take more than one value from it.
        if (is({Kind::bt, Kind::bts, Kind::pop, Kind::bound, Kind::les, Kind::lea, Kind::call, Kind::cmpxchg8b,
                Kind::fnstenv, Kind::fbld, Kind::movq}))
            add_addressing(drawn().with_address(short_modes[values_.below(std::size(short_modes))]));
        if (is({Kind::push, Kind::pop, Kind::call})) {
            for (const AddressMode& mode : stack_modes) add_addressing(drawn().with_address(mode));
        }
        // These write a register, which may be the one that gives the address.
        if (is_full_width() && is({Kind::xchg, Kind::xadd, Kind::cmpxchg, Kind::lds, Kind::mul, Kind::cmpxchg8b})) {
            const Request request = drawn().with_address({reg::eax});
            add_addressing(registers_.empty() ? request : numbered(request, registers_[0], 0));
        }
    }

    void add_every_address() {
        for (const AddressMode& mode : flat_modes) add_addressing(drawn().with_address(mode));
        for (const AddressMode& mode : stack_modes) add_addressing(drawn().with_address(mode));
        for (const AddressMode& mode : short_modes) add_addressing(drawn().with_address(mode));
        add_addressing(
            numbered(drawn(), registers_[0], 1).with_address({.displacement = static_cast<i32>(fixed_operand)}));
        add_addressing(drawn().with_address({reg::bx}));
        if (is({Kind::lea})) return;
        for (const auto segment : segment_overrides) add_addressing(ordinary().with_prefix(segment));
    }

    void add_strings() {
        const Request plain(model_);
        std::vector<Request> repeats;
        for (const auto prefix : {Prefix::rep, Prefix::repe, Prefix::repne}) {
            if (plain.with_prefix(prefix).try_encode()) repeats.push_back(plain.with_prefix(prefix));
        }
        for (const Request& repeated : repeats) add(repeated);
        if (model_.operand_width == 16) return;
        const Request usual = repeats.empty() ? plain : repeats.front();
        // es:edi cannot be overridden.
        const bool has_source = model_.encoding.accepts_segment;
        add(usual.with_16_bit_addresses().with_prefix(has_source ? Prefix::fs : Prefix::none));
        if (has_source) add(usual.with_prefix(Prefix::gs));
    }

    const Operation& model_;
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
        return {Form(Request(*entry.instruction).try_encode().value_or(entry.bytes))};
    std::vector<Form> forms = Variants(entry).make();
    if (forms.empty()) forms.push_back(entry);
    return forms;
}

} // namespace podlift::harness::selftest
