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

bool writes_register(const Operation& instruction, Register reg) {
    return register_effect(instruction).writes.overlaps(bytes_of(reg));
}

bool overlap(const Holder& a, const Holder& b) {
    return a.reg == b.reg && a.in_memory == b.in_memory &&
           (a.offset - b.offset < b.size || b.offset - a.offset < a.size);
}

// The operand through which the instruction writes some of the holder.
std::optional<Holder> stored_part(const Operation& instruction, const Holder& holder) {
    for (const Operand& operand : instruction.visible()) {
        const auto stored = operand.is_written ? holder_of(operand) : std::nullopt;
        if (stored && overlap(*stored, holder)) return stored;
    }
    return std::nullopt;
}

// How the memory that is `holder` after the instruction, which changes its register, is addressed before it.
std::optional<Holder> addressed_before(const Operation& instruction, Holder holder) {
    if (instruction.visible().size() != 2 || instruction.operands[0].bits != 32) return std::nullopt;
    const Operand& source = instruction.operands[1];
    const auto first = holder_of(instruction.operands[0]), second = holder_of(source);
    const Kind kind = instruction.kind;
    if (source.is_immediate() && (kind == Kind::add || kind == Kind::sub)) {
        const auto amount = source.value;
        holder.offset += kind == Kind::add ? amount : 0 - amount;
        return holder;
    }
    if (!first || !second || first->in_memory) return std::nullopt;
    const bool copies = !second->in_memory && (kind == Kind::mov || kind == Kind::xchg);
    if (!copies && kind != Kind::lea) return std::nullopt;
    holder.reg = holder.reg == first->reg ? second->reg : first->reg;
    holder.offset += second->offset;
    return holder;
}

bool takes_stack_address(const Operation& instruction) {
    const Kind kind = instruction.kind;
    if (kind != Kind::lea && kind != Kind::mov && kind != Kind::push) return false;
    const auto source = holder_of(instruction.visible().back());
    if (!source) return false;
    return kind == Kind::lea ? source->is_on_stack() : !source->in_memory && source->reg == reg::esp;
}

class Search {
public:
    Search(const Image& image, const CodeView& code) : image_(image), code_(code) {}

    Origins run(const Operation& user, const Holder& wanted, std::size_t& effort) {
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
            for (const Operation* before : predecessors) step_over(*before, *after, holder);
        }
        return std::move(origins_);
    }

private:
    void end(Origin::Kind kind, const Operation& instruction, const Holder& holder, u32 last = 0) {
        if (ended_.emplace(kind, instruction.address, holder).second)
            origins_.list.push_back({kind, &instruction, holder, last});
    }

    void go_on(const Operation& instruction, const Holder& holder) {
        std::set<Holder>& holders = seen_[instruction.address];
        if (holders.size() == max_holders_at_one_place) return end(Origin::Kind::lost, instruction, holder);
        if (holders.insert(holder).second) work_.emplace_back(&instruction, holder);
    }

    void step_over(const Operation& instruction, const Operation& after, const Holder& holder) {
        if (const auto last = upper_bound(instruction, after, holder))
            return end(Origin::Kind::bounded, instruction, holder, *last);
        if (instruction.flow() == Flow::call && instruction.direct_target() != after.address)
            return step_over_call(instruction, holder);
        if (holder.in_memory) return step_over_memory(instruction, holder);
        if (writes_register(instruction, holder.reg)) return end(Origin::Kind::written, instruction, holder);
        go_on(instruction, holder);
    }

    void step_over_call(const Operation& call, Holder holder) {
        if (const Register loaded = pc_thunk_register(call)) {
            if (loaded != holder.reg) return go_on(call, holder);
            return end(holder.in_memory ? Origin::Kind::lost : Origin::Kind::written, call, holder);
        }
        origins_.passes_call = true;
        const CallEffect effect = code_.effect_of_call(call);
        if (holder.reg == reg::esp) {
            if (!effect.pops) return end(Origin::Kind::lost, call, holder);
            holder.offset += *effect.pops;
        } else if (effect.writes.overlaps(bytes_of(holder.reg))) {
            end(Origin::Kind::lost, call, holder);
            // The callee may restore the other registers in a way that is not seen.
            if (scratch_registers.overlaps(bytes_of(holder.reg))) return;
        }
        go_on(call, holder);
    }

    void step_over_memory(const Operation& instruction, Holder holder) {
        origins_.takes_stack_address |= takes_stack_address(instruction);
        if (const auto stored = stored_part(instruction, holder)) {
            const bool is_whole = stored->starts_with(holder) && stored->size >= holder.size;
            return end(is_whole ? Origin::Kind::written : Origin::Kind::lost, instruction, holder);
        }
        if (!writes_register(instruction, holder.reg)) return go_on(instruction, holder);

        const auto change = holder.reg == reg::esp ? stack_change(instruction) : std::nullopt;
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
    std::optional<u32> upper_bound(const Operation& branch, const Operation& after, const Holder& holder) const {
        if (branch.kind != Kind::jcc) return std::nullopt;
        const bool taken = after.address != branch.next();
        const bool inclusive = branch.condition == (taken ? Condition::be : Condition::a);
        if (!inclusive && branch.condition != (taken ? Condition::b : Condition::ae)) return std::nullopt;
        const Operation* earlier = &branch;
        for (int distance = 0; earlier->listed_flags.computed == 0; ++distance) {
            const auto predecessors = code_.predecessors(*earlier);
            if (predecessors.size() != 1 || distance == farthest_comparison) return std::nullopt;
            earlier = predecessors[0];
            if (earlier->flow() == Flow::call || writes_register(*earlier, holder.reg) || stored_part(*earlier, holder))
                return std::nullopt;
        }
        if (earlier->kind != Kind::cmp || !earlier->operands[1].is_immediate()) return std::nullopt;
        const auto compared = holder_of(earlier->operands[0]);
        if (!compared || !compared->starts_with(holder) || code_.is_patched(immediate_bytes(*earlier)))
            return std::nullopt;
        const u32 limit = earlier->operands[1].value & (~0U >> (32 - earlier->operands[0].bits));
        const u32 last = inclusive ? limit : limit - 1;
        return last <= largest_bound ? std::optional(last) : std::nullopt;
    }

    // Position-independent code calls `mov reg, [esp]; ret` to find its own address.
    Register pc_thunk_register(const Operation& call) const {
        const auto target = call.direct_target();
        const auto load = target ? decode(image_.bytes_at(*target), *target) : std::nullopt;
        if (!load || load->kind != Kind::mov) return reg::none;
        if (holder_of(load->operands[1]) != Holder{reg::esp, true}) return reg::none;
        const auto last = decode(image_.bytes_at(load->next()), load->next());
        return last && last->flow() == Flow::ret ? load->operands[0].reg : reg::none;
    }

    const Image& image_;
    const CodeView& code_;
    Origins origins_;
    std::vector<std::pair<const Operation*, Holder>> work_;
    std::map<Address, std::set<Holder>> seen_;
    std::set<std::tuple<Origin::Kind, Address, Holder>> ended_;
};

} // namespace

std::optional<Holder> holder_of(const Operand& operand) {
    const u32 size = operand.size();
    if (operand.is_register()) {
        if (!operand.reg.is_general() || operand.reg.offset != 0) return std::nullopt;
        return Holder{operand.reg.whole(), false, 0, size};
    }
    if (!operand.is_memory() || operand.memory.index) return std::nullopt;
    if (!operand.memory.is_flat()) return std::nullopt;
    return Holder{operand.memory.base, true, operand.memory.displacement, size};
}

Origins find_origins(const Image& image, const CodeView& code, const Operation& user, const Holder& holder,
                     std::size_t& effort) {
    return Search(image, code).run(user, holder, effort);
}

} // namespace podlift::lifter
