#include "lifter/flow/slicer.hpp"

#include <algorithm>
#include <set>

#include "lifter/flow/alternatives.hpp"
#include "lifter/flow/image_memory.hpp"
#include "lifter/flow/origins.hpp"

namespace podlift::lifter {
namespace {

using enum Formula::Operation;

constexpr std::size_t max_effort = 100'000; // instructions passed, in all searches of one slice
constexpr int max_depth = 24;               // of values computed from values
constexpr Holder top_of_stack{reg::esp, true};

// Every value is the one before the instruction named runs. If a list of values may lack one, it includes an unknown.
class Slicer {
public:
    Slicer(const Image& image, const CodeView& code) : image_(image), code_(code), algebra_(image) {}

    Alternatives targets(const Operation& transfer) {
        if (transfer.flow() == Flow::ret) {
            const bool is_near = transfer.kind == Kind::ret && !transfer.is_far;
            return is_near ? written_return_addresses(transfer) : Alternatives();
        }
        // xend is a branch without operands.
        if (transfer.is_far || !transfer.is_supported() || transfer.operand_width != 32) return algebra_.unknown();
        if (!transfer.direct_target()) return operand(transfer, 0);
        const ByteRange field = immediate_bytes(transfer);
        const Alternatives distance = algebra_.apply(sign_extend, patched_field(transfer, field), 8 * field.size());
        return algebra_.apply(add, distance, transfer.next());
    }

    Alternatives stored_value(const DirectStore& store) {
        if (const Operation* known = code_.instruction_at(store.instruction.address)) {
            if (const auto holder = holder_of(known->operands[0]); holder && holder->in_memory)
                return value_from({Origin::Kind::written, known, *holder});
        }
        const Operation& instruction = store.instruction;
        const bool is_constant = instruction.kind == Kind::mov && instruction.operands[1].is_immediate();
        return is_constant ? Algebra::constant(instruction.operands[1].value) : algebra_.unknown();
    }

private:
    // A return is a plain one unless the code is seen to write its slot.
    Alternatives written_return_addresses(const Operation& ret) {
        Alternatives values;
        const Origins origins = find_origins(image_, code_, ret, top_of_stack, effort_);
        for (const Origin& origin : origins.list) {
            if (origin.kind != Origin::Kind::written && origin.kind != Origin::Kind::pushed) continue;
            for (const Alternative& each : value_from(origin)) {
                // After a call that never comes back, one of its arguments seems to be the return address.
                const bool may_be_argument = origins.passes_call && origin.kind == Origin::Kind::pushed;
                const auto first = each.formula.sample(image_, {}).target;
                const bool is_code = each.formula.has_load() || image_.in_code_section(first.value_or(0));
                if (!may_be_argument || is_code) values.push_back(each);
            }
        }
        const auto is_untouched = [](const Origin& origin) {
            return origin.kind == Origin::Kind::entry && origin.holder == top_of_stack;
        };
        if (!values.empty() && std::ranges::any_of(origins.list, is_untouched))
            values.push_back({Formula::return_address()});
        return values;
    }

    Alternatives operand(const Operation& instruction, std::size_t number) {
        const Operand& source = instruction.operands[number];
        if (source.is_immediate()) {
            const ByteRange field = immediate_bytes(instruction);
            if (!code_.is_patched(field)) return Algebra::constant(source.value);
            return field.size() == 4 ? patched_field(instruction, field) : algebra_.unknown();
        }
        if (source.bits > 32) return algebra_.unknown();
        if (source.is_memory()) return memory(instruction, source);
        const auto holder = holder_of(source);
        return holder ? held(instruction, *holder) : algebra_.unknown();
    }

    Alternatives memory(const Operation& instruction, const Operand& source) {
        const auto holder = holder_of(source);
        if (!holder || code_.is_patched(displacement_bytes(instruction))) {
            if (!source.memory.is_flat()) return algebra_.unknown();
            Alternatives entries;
            for (const Alternative& each : address(instruction, source.memory, true))
                append(entries, algebra_.table_entry(each.formula, source.size()));
            return entries;
        }
        const bool is_plt_jump = instruction.flow() == Flow::jump && holder->reg == reg::ebx && image_.got &&
                                 (is_in_plt(image_, instruction.address) || code_.is_entry(instruction.address));
        const Address slot = holder->offset + (is_plt_jump ? *image_.got : 0);
        const bool is_fixed = is_plt_jump || !holder->reg;
        if (is_fixed && (is_constant_memory(image_, slot) || is_in_plt(image_, instruction.address)))
            return variable({slot, slot + holder->size});
        return held(instruction, *holder);
    }

    Alternatives address(const Operation& instruction, const MemoryPlace& memory, bool is_read) {
        if (instruction.address_width != 32 || memory.base == reg::esp) return algebra_.unknown();
        Alternatives sum = Algebra::constant(memory.displacement);
        if (code_.is_patched(displacement_bytes(instruction))) {
            const ByteRange field = displacement_bytes(instruction);
            sum = field.size() == 4 ? patched_field(instruction, field) : algebra_.unknown();
        }
        if (memory.index) {
            const bool is_also_base = memory.index == memory.base;
            Alternatives index = held(instruction, {memory.index});
            if (memory.scale > 1 || is_also_base) {
                if (is_read) index = algebra_.as_table_index(index);
                index = algebra_.scaled(index, Algebra::constant(memory.scale + (is_also_base ? 1 : 0)));
            }
            sum = algebra_.apply(add, index, sum);
            if (is_also_base) return sum;
        }
        if (memory.base) sum = algebra_.apply(add, held(instruction, {memory.base}), sum);
        return is_read ? algebra_.without_variable_entries(sum) : sum;
    }

    Alternatives held(const Operation& user, const Holder& holder) {
        const Origins origins = find_origins(image_, code_, user, holder, effort_);
        std::set<Address> places;
        for (const Origin& origin : origins.list) places.insert(origin.instruction->address);
        const unsigned meeting = meetings_.try_emplace({holder.reg, places}, meetings_.size()).first->second;

        Alternatives values;
        bool is_read_from_image = false;
        for (const Origin& origin : origins.list) {
            const bool is_unseen = origin.kind == Origin::Kind::entry || origin.kind == Origin::Kind::lost;
            const bool is_in_image = holder.in_memory && !origin.holder.is_on_stack() && is_unseen;
            is_read_from_image |= is_in_image;
            if (is_in_image) continue;
            for (Alternative each : value_from(origin)) {
                if (places.size() > 1) each.ways.emplace(meeting, origin.instruction->address);
                values.push_back(std::move(each));
            }
        }
        if (is_read_from_image) {
            append(values, unseen_memory(user, holder));
        } else if (holder.in_memory && origins.passes_call && callee_may_store(holder, origins, places)) {
            append(values, holder.is_on_stack() ? algebra_.unknown() : unseen_memory(user, holder));
        } else if (holder.is_on_stack() && origins.takes_stack_address && was_stored(origins)) {
            append(values, algebra_.unknown()); // the routine may have stored there again, through that address
        }
        return values.empty() ? algebra_.unknown() : algebra_.low_bytes(values, holder.size);
    }

    static bool was_stored(const Origins& origins) {
        return std::ranges::any_of(origins.list, [](const Origin& origin) {
            return origin.kind == Origin::Kind::pushed || origin.kind == Origin::Kind::written;
        });
    }

    bool callee_may_store(const Holder& holder, const Origins& origins, const std::set<Address>& seen_stores) const {
        if (holder.is_on_stack()) return origins.takes_stack_address;
        if (holder.reg) return true;
        return std::ranges::any_of(
            code_.stores_into({holder.offset, holder.offset + holder.size}),
            [&](const DirectStore& store) { return !seen_stores.contains(store.instruction.address); });
    }

    // What memory holds on a path with no store to it.
    Alternatives unseen_memory(const Operation& user, const Holder& holder) {
        if (!holder.reg) return variable({holder.offset, holder.offset + holder.size});
        const Alternatives base = once(user, {holder.reg}, Question::read, [&] { return held(user, {holder.reg}); });
        Alternatives values;
        for (const Alternative& each : algebra_.apply(add, algebra_.without_variable_entries(base), holder.offset)) {
            const auto place = each.formula.value();
            append(values,
                   place ? variable({*place, *place + holder.size}) : algebra_.table_entry(each.formula, holder.size));
        }
        return values;
    }

    // The pointers that it holds now and that any code stores there.
    Alternatives variable(ByteRange bytes) {
        const auto present = bytes.size() == 4 ? image_.dword_at(bytes.begin) : std::nullopt;
        if (present && is_constant_memory(image_, bytes.begin)) return {{Formula::pointer(*present)}};
        Alternatives values = algebra_.unknown();
        if (!present) return values;
        const auto add_pointer = [&](u32 value) {
            if (!image_.bytes_at(value).empty()) values.push_back({Formula::pointer(value)});
        };
        add_pointer(*present);
        for (const DirectStore& store : code_.stores_into(bytes)) {
            if (store.bytes.begin != bytes.begin || store.bytes.size() != 4) continue;
            for (const Alternative& each : stored_value(store)) {
                if (each.formula.has_load()) values.push_back(each);
                if (const auto value = each.formula.value()) add_pointer(*value);
            }
        }
        return values;
    }

    // The values of an immediate or displacement that code writes to.
    Alternatives patched_field(const Operation& user, ByteRange field) {
        const u32 size = field.size();
        const u32 original = image_.dword_at(field.begin).value_or(0);
        const Origins origins = find_origins(image_, code_, user, {reg::none, true, field.begin, 1}, effort_);
        const auto stores = code_.stores_into(field);
        const auto is_on_a_path = [&](const DirectStore& store) {
            return std::ranges::any_of(origins.list, [&](const Origin& origin) {
                return origin.instruction->address == store.instruction.address;
            });
        };
        const bool is_always_written = std::ranges::all_of(
            origins.list, [](const Origin& origin) { return origin.kind == Origin::Kind::written; });

        Alternatives values;
        if (!is_always_written && !image_.bytes_at(user.direct_target().value_or(original)).empty())
            values = Algebra::constant(original);
        if (stores.empty()) append(values, algebra_.unknown());
        for (const DirectStore& store : stores) {
            if (store.bytes.begin != field.begin || store.is_indexed) {
                append(values, algebra_.unknown());
                continue;
            }
            if (is_always_written && !origins.passes_call && !is_on_a_path(store)) continue;
            const u32 stored_size = std::min(size, store.bytes.size());
            const u32 untouched = stored_size == size ? 0 : original >> 8 * stored_size << 8 * stored_size;
            append(values, algebra_.apply(add, algebra_.low_bytes(stored_value(store), stored_size), untouched));
            // Code elsewhere may store more than can be seen from here.
            if (!is_on_a_path(store)) append(values, algebra_.unknown());
        }
        return values;
    }

    enum class Question { read, result, bound, entry };

    // Computing each value once gives all its uses the same indexes. One that depends on itself is unknown.
    template <class Compute>
    Alternatives once(const Operation& instruction, Holder holder, Question question, const Compute& compute) {
        holder.size = 0;
        const auto [known, is_new] = values_.try_emplace({instruction.address, holder, question}, algebra_.unknown());
        if (is_new && depth_ < max_depth) {
            ++depth_;
            known->second = compute();
            --depth_;
        }
        return known->second;
    }

    Alternatives value_from(const Origin& origin) {
        const Operation& instruction = *origin.instruction;
        const bool is_entry = origin.kind == Origin::Kind::entry, is_bound = origin.kind == Origin::Kind::bounded;
        return once(instruction, origin.holder,
                    is_entry   ? Question::entry
                    : is_bound ? Question::bound
                               : Question::result,
                    [&] {
                        if (is_bound) return algebra_.unknown(IndexKind::compared, origin.last);
                        if (is_entry && origin.holder == top_of_stack) return Alternatives{{Formula::return_address()}};
                        if (is_entry || origin.kind == Origin::Kind::lost) return algebra_.unknown();
                        if (instruction.flow() == Flow::call) return Algebra::constant(instruction.next());
                        if (origin.kind == Origin::Kind::written) return written(instruction, origin.holder);
                        return instruction.kind == Kind::push ? operand(instruction, 0) : algebra_.unknown();
                    });
    }

    Alternatives written(const Operation& instruction, const Holder& holder) {
        const Kind kind = instruction.kind;
        if (instruction.is_repeated() && kind == Kind::scas) return after_scan(instruction, holder.reg);
        const bool multiplies = kind == Kind::mul || kind == Kind::imul;
        if (multiplies && instruction.visible().size() == 1) {
            if (holder.reg != reg::eax) return algebra_.unknown();
            const Holder accumulator{.reg = reg::eax, .size = instruction.operands[0].size()};
            return algebra_.scaled(held(instruction, accumulator), operand(instruction, 0));
        }
        const auto first = instruction.visible().empty() ? std::nullopt : holder_of(instruction.operands[0]);
        const bool is_first = first && first->starts_with(holder);
        if (kind == Kind::xchg && instruction.operands[0].bits == 32) return operand(instruction, is_first ? 1 : 0);
        if (!is_first) return algebra_.unknown();
        Alternatives value = result(instruction);
        if (first->size == 4 || holder.in_memory) return value;

        // The rest of the register is taken for 0 unless it is known: code clears it before it uses such an index.
        const Alternatives before = held(instruction, {holder.reg});
        const u32 rest = before.size() == 1 ? before[0].formula.value().value_or(0) : 0;
        return algebra_.apply(add, algebra_.low_bytes(value, first->size), rest >> 8 * first->size << 8 * first->size);
    }

    // A switch by `repne scas`: the index is the number of values that it passed over.
    Alternatives after_scan(const Operation& scan, Register wanted) {
        const Alternatives count = held(scan, {reg::ecx});
        const u32 most = count.size() == 1 ? count[0].formula.value().value_or(0) : 0;
        if (most == 0 || most > 0xffff) return algebra_.unknown();
        const Alternatives scanned = algebra_.apply(add, algebra_.unknown(IndexKind::compared, most - 1), 1);
        if (wanted == reg::ecx) return algebra_.apply(subtract, count, scanned);
        return algebra_.apply(add, held(scan, {wanted}), algebra_.apply(multiply, scanned, scan.operands[0].size()));
    }

    // What the instruction puts into its first operand.
    Alternatives result(const Operation& instruction) {
        const auto value = [&](std::size_t number) { return operand(instruction, number); };
        const Operand& last = instruction.visible().back();
        const bool has_constant = last.is_immediate() && !code_.is_patched(immediate_bytes(instruction));
        const u32 constant = has_constant ? last.value : 0;
        const bool has_one_register = register_effect(instruction).reads.empty() && last.is_register();
        const bool has_one_holder = holder_of(last) && holder_of(last) == holder_of(instruction.operands[0]);

        switch (instruction.kind) {
        case Kind::setcc: return algebra_.unknown(IndexKind::compared, 1);
        case Kind::cmovcc: {
            Alternatives either = value(0);
            append(either, value(1));
            for (unsigned way = 0; way < either.size(); ++way) either[way].ways[~instruction.address] = way;
            return either;
        }
        case Kind::mov:
        case Kind::movzx: return value(1);
        case Kind::movsx: return algebra_.apply(sign_extend, value(1), last.bits);
        case Kind::pop: return last.bits == 32 ? held(instruction, top_of_stack) : algebra_.unknown();
        case Kind::lea: return address(instruction, last.memory, false);
        case Kind::inc: return algebra_.apply(add, value(0), 1);
        case Kind::dec: return algebra_.apply(subtract, value(0), 1);
        case Kind::neg: return algebra_.apply(subtract, Algebra::constant(0), value(0));
        case Kind::not_: return algebra_.apply(subtract, Algebra::constant(~0U), value(0));
        case Kind::add:
            if (has_one_holder) return algebra_.scaled(value(0), Algebra::constant(2));
            return algebra_.apply(add, value(0), value(1));
        case Kind::sub: return has_one_register ? Algebra::constant(0) : algebra_.apply(subtract, value(0), value(1));
        case Kind::sbb:
            if (!has_one_register) break;
            return algebra_.apply(subtract, Algebra::constant(0), algebra_.unknown(IndexKind::compared, 1));
        case Kind::xor_:
            return has_one_register ? Algebra::constant(0) : algebra_.apply_if_limited(bit_xor, value(0), value(1));
        case Kind::or_:
            if (has_one_holder) return value(0);
            return algebra_.apply_if_limited(bit_or, value(0), value(1));
        case Kind::and_:
            if (has_one_holder) return value(0);
            return has_constant ? algebra_.masked(value(0), constant & (~0U >> (32 - instruction.operands[0].bits)))
                                : algebra_.unknown();
        case Kind::shr:
            return has_constant ? algebra_.apply_if_limited(shift_right, value(0), value(1)) : algebra_.unknown();
        case Kind::shl:
            return has_constant ? algebra_.scaled(value(0), Algebra::constant(1U << constant % 32))
                                : algebra_.unknown();
        case Kind::imul:
            return algebra_.scaled(value(instruction.visible().size() - 2), value(instruction.visible().size() - 1));
        default: break;
        }
        return algebra_.unknown();
    }

    const Image& image_;
    const CodeView& code_;
    Algebra algebra_;
    std::map<std::tuple<Address, Holder, Question>, Alternatives> values_;
    std::map<std::pair<Register, std::set<Address>>, unsigned> meetings_;
    std::size_t effort_ = max_effort;
    int depth_ = 0;
};

} // namespace

std::set<u32> stored_constants(const Image& image, const CodeView& code, const DirectStore& store) {
    std::set<u32> values;
    for (const Alternative& each : Slicer(image, code).stored_value(store)) {
        if (const auto value = each.formula.value()) values.insert(*value);
    }
    return values;
}

std::vector<Formula> target_formulas(const Image& image, const CodeView& code, const Operation& transfer) {
    std::vector<Formula> formulas;
    for (const Alternative& each : Slicer(image, code).targets(transfer)) formulas.push_back(each.formula);
    return formulas;
}

} // namespace podlift::lifter
