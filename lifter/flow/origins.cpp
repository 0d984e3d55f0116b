#include "lifter/flow/origins.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace podlift::lifter {
namespace {

// A loop that pushes would move a stack slot for ever.
constexpr std::size_t max_holders_at_one_place = 4;
constexpr u32 largest_bound = 0xffff;
constexpr int farthest_comparison = 32;

bool is_written(const ZydisDecodedOperand& operand) { return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0; }

bool writes_register(const Instruction& instruction, ZydisRegister reg) {
    return (register_effect(instruction).writes & bytes_of(reg)) != 0;
}

bool overlap(const Holder& a, const Holder& b) {
    return a.reg == b.reg && a.in_memory == b.in_memory &&
           (a.offset - b.offset < b.size || b.offset - a.offset < a.size);
}

// The operand through which the instruction writes some of the holder.
std::optional<Holder> stored_part(const Instruction& instruction, const Holder& holder) {
    for (const ZydisDecodedOperand& operand : instruction.visible()) {
        const auto stored = is_written(operand) ? holder_of(operand) : std::nullopt;
        if (stored && overlap(*stored, holder)) return stored;
    }
    return std::nullopt;
}

// How the memory that is `holder` after the instruction, which changes its register, is addressed before it.
std::optional<Holder> addressed_before(const Instruction& instruction, Holder holder) {
    if (instruction.visible().size() != 2 || instruction.operands[0].size != 32) return std::nullopt;
    const ZydisDecodedOperand& source = instruction.operands[1];
    const auto first = holder_of(instruction.operands[0]), second = holder_of(source);
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
        (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)) {
        const auto amount = static_cast<u32>(source.imm.value.u);
        holder.offset += mnemonic == ZYDIS_MNEMONIC_ADD ? amount : 0 - amount;
        return holder;
    }
    if (!first || !second || first->in_memory) return std::nullopt;
    const bool copies = !second->in_memory && (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_XCHG);
    if (!copies && mnemonic != ZYDIS_MNEMONIC_LEA) return std::nullopt;
    holder.reg = holder.reg == first->reg ? second->reg : first->reg;
    holder.offset += second->offset;
    return holder;
}

// The bytes that a push, pop or return adds to esp.
std::optional<int> stack_change(const Instruction& instruction) {
    const int width = instruction.info.operand_width / 8;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD: return -width;
    case ZYDIS_MNEMONIC_PUSHAD: return -8 * width;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD: return width;
    case ZYDIS_MNEMONIC_POPAD: return 8 * width;
    case ZYDIS_MNEMONIC_RET:
        return width + (instruction.visible().empty() ? 0 : static_cast<int>(instruction.operands[0].imm.value.u));
    default: return std::nullopt;
    }
}

bool takes_stack_address(const Instruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.mnemonic();
    if (mnemonic != ZYDIS_MNEMONIC_LEA && mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_PUSH)
        return false;
    const auto source = holder_of(instruction.visible().back());
    if (!source) return false;
    return mnemonic == ZYDIS_MNEMONIC_LEA ? source->is_on_stack()
                                          : !source->in_memory && source->reg == ZYDIS_REGISTER_ESP;
}

class Search {
public:
    Search(const Image& image, const CodeView& code) : image_(image), code_(code) {}

    Origins run(const Instruction& user, const Holder& wanted, std::size_t& effort) {
        for (go_on(user, wanted); !work_.empty();) {
            const auto [after, holder] = work_.back();
            work_.pop_back();
            const auto predecessors = code_.predecessors(*after);
            if (effort <= predecessors.size()) {
                end(Origin::Kind::lost, user, wanted);
                break;
            }
            effort -= predecessors.size();
            if (predecessors.empty() || code_.is_entry(after->address)) end(Origin::Kind::entry, *after, holder);
            for (const Instruction* before : predecessors) step_over(*before, *after, holder);
        }
        return std::move(origins_);
    }

private:
    void end(Origin::Kind kind, const Instruction& instruction, const Holder& holder, u32 last = 0) {
        if (ended_.emplace(kind, instruction.address, holder).second)
            origins_.list.push_back({kind, &instruction, holder, last});
    }

    void go_on(const Instruction& instruction, const Holder& holder) {
        std::set<Holder>& holders = seen_[instruction.address];
        if (holders.size() == max_holders_at_one_place) return end(Origin::Kind::lost, instruction, holder);
        if (holders.insert(holder).second) work_.emplace_back(&instruction, holder);
    }

    void step_over(const Instruction& instruction, const Instruction& after, const Holder& holder) {
        if (const auto last = upper_bound(instruction, after, holder))
            return end(Origin::Kind::bounded, instruction, holder, *last);
        if (instruction.flow() == Flow::call && instruction.direct_target() != after.address)
            return step_over_call(instruction, holder);
        if (holder.in_memory) return step_over_memory(instruction, holder);
        if (writes_register(instruction, holder.reg)) return end(Origin::Kind::written, instruction, holder);
        go_on(instruction, holder);
    }

    void step_over_call(const Instruction& call, Holder holder) {
        if (const ZydisRegister loaded = pc_thunk_register(call); loaded != ZYDIS_REGISTER_NONE) {
            if (loaded != holder.reg) return go_on(call, holder);
            return end(holder.in_memory ? Origin::Kind::lost : Origin::Kind::written, call, holder);
        }
        origins_.passes_call = true;
        const CallEffect effect = code_.effect_of_call(call);
        if (holder.reg == ZYDIS_REGISTER_ESP) {
            if (!effect.pops) return end(Origin::Kind::lost, call, holder);
            holder.offset += *effect.pops;
        } else if ((effect.writes & bytes_of(holder.reg)) != 0) {
            end(Origin::Kind::lost, call, holder);
            // The callee may restore the other registers in a way that is not seen.
            if ((CallEffect().writes & bytes_of(holder.reg)) != 0) return;
        }
        go_on(call, holder);
    }

    void step_over_memory(const Instruction& instruction, Holder holder) {
        origins_.takes_stack_address |= takes_stack_address(instruction);
        if (const auto stored = stored_part(instruction, holder)) {
            const bool is_whole = stored->starts_with(holder) && stored->size >= holder.size;
            return end(is_whole ? Origin::Kind::written : Origin::Kind::lost, instruction, holder);
        }
        if (!writes_register(instruction, holder.reg)) return go_on(instruction, holder);

        const auto change = holder.reg == ZYDIS_REGISTER_ESP ? stack_change(instruction) : std::nullopt;
        if (!change) {
            const auto earlier = addressed_before(instruction, holder);
            return earlier ? go_on(instruction, *earlier) : end(Origin::Kind::lost, instruction, holder);
        }
        if (*change < 0 && holder.offset < static_cast<u32>(-*change)) {
            const bool is_whole = holder.offset == 0 && *change == -4;
            return end(is_whole ? Origin::Kind::pushed : Origin::Kind::lost, instruction, holder);
        }
        holder.offset += *change;
        go_on(instruction, holder);
    }

    // What `cmp holder, n` and this branch have shown, given that control went on to `after`.
    std::optional<u32> upper_bound(const Instruction& branch, const Instruction& after, const Holder& holder) const {
        const bool taken = after.address != branch.next();
        const bool inclusive = branch.mnemonic() == (taken ? ZYDIS_MNEMONIC_JBE : ZYDIS_MNEMONIC_JNBE);
        if (!inclusive && branch.mnemonic() != (taken ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNB)) return std::nullopt;
        const Instruction* earlier = &branch;
        for (int distance = 0; earlier->info.cpu_flags->modified == 0; ++distance) {
            const auto predecessors = code_.predecessors(*earlier);
            if (predecessors.size() != 1 || distance == farthest_comparison) return std::nullopt;
            earlier = predecessors[0];
            if (earlier->flow() == Flow::call || writes_register(*earlier, holder.reg) || stored_part(*earlier, holder))
                return std::nullopt;
        }
        if (earlier->mnemonic() != ZYDIS_MNEMONIC_CMP || earlier->operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return std::nullopt;
        const auto compared = holder_of(earlier->operands[0]);
        if (!compared || !compared->starts_with(holder) || code_.is_patched(immediate_bytes(*earlier)))
            return std::nullopt;
        const u32 limit = earlier->operands[1].imm.value.u & (~0U >> (32 - earlier->operands[0].size));
        const u32 last = inclusive ? limit : limit - 1;
        return last <= largest_bound ? std::optional(last) : std::nullopt;
    }

    // Position-independent code calls `mov reg, [esp]; ret` to find its own address.
    ZydisRegister pc_thunk_register(const Instruction& call) const {
        const auto target = call.direct_target();
        const auto load = target ? decode(image_.bytes_at(*target), *target) : std::nullopt;
        if (!load || load->mnemonic() != ZYDIS_MNEMONIC_MOV) return ZYDIS_REGISTER_NONE;
        if (holder_of(load->operands[1]) != Holder{ZYDIS_REGISTER_ESP, true}) return ZYDIS_REGISTER_NONE;
        const auto last = decode(image_.bytes_at(load->next()), load->next());
        return last && last->flow() == Flow::ret ? load->operands[0].reg.value : ZYDIS_REGISTER_NONE;
    }

    const Image& image_;
    const CodeView& code_;
    Origins origins_;
    std::vector<std::pair<const Instruction*, Holder>> work_;
    std::map<Address, std::set<Holder>> seen_;
    std::set<std::tuple<Origin::Kind, Address, Holder>> ended_;
};

} // namespace

std::optional<Holder> holder_of(const ZydisDecodedOperand& operand) {
    const u32 size = operand.size / 8;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
        const ZydisRegister reg = operand.reg.value;
        if (bytes_of(reg) == 0 || (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH)) return std::nullopt;
        return Holder{ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LEGACY_32, reg), false, 0, size};
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE) return std::nullopt;
    if (operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS) return std::nullopt;
    return Holder{operand.mem.base, true, static_cast<u32>(operand.mem.disp.value), size};
}

Origins find_origins(const Image& image, const CodeView& code, const Instruction& user, const Holder& holder,
                     std::size_t& effort) {
    return Search(image, code).run(user, holder, effort);
}

} // namespace podlift::lifter
