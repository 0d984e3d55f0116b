#include "lifter/analysis/interface.hpp"

#include <fmt/format.h>

#include "lifter/analysis/entry_values.hpp"

namespace podlift::lifter {
namespace {

constexpr unsigned max_argument = 255;

std::optional<unsigned> whole_register(const Operand& operand) {
    const bool is_one = operand.reg.is_general() && operand.reg.bits == 32;
    return is_one ? std::optional<unsigned>(operand.reg.number) : std::nullopt;
}

Register smallest_cover(RegisterBytes bytes, Register whole) {
    const bool has_byte_names = whole.number <= reg::ebx.number;
    for (const Register part : {reg::general(8, whole.number), reg::general(8, whole.number + 4)}) {
        if (has_byte_names && bytes == bytes_of(part)) return part;
    }
    const Register word = reg::general(16, whole.number);
    return bytes.without(bytes_of(word)).empty() ? word : whole;
}

// Follows the entry values through one function. Copying a whole dword moves a value; anything else uses it.
class Walk {
public:
    Walk(const Program& program, const Function& function, Interfaces& others)
        : program_(program), function_(function), others_(others) {}

    Interface run() {
        result_.kept = function_.returns ? scratch_registers | callee_saved_registers : RegisterBytes();
        reach(function_.entry, EntryValues::at_entry());
        while (!work_.empty()) {
            const Site& site = program_.sites.at(work_.extract(work_.begin()).value());
            now_ = before_.at(site.address);
            if (site.flow != Flow::stop) step(site);
        }
        for (const auto& [global, sources] : left_in_globals_) {
            if (!restored_from_.contains(global)) result_.reads |= sources;
        }
        return result_;
    }

private:
    void reach(Address address, const EntryValues& values) {
        if (!function_.body.contains(address)) {
            const EntryValues saved = now_;
            const Interface& callee = others_.of(address);
            apply(callee, 4);
            if (program_.functions.at(address).returns) leave(callee.pops);
            now_ = saved;
            return;
        }
        const auto [known, is_new] = before_.try_emplace(address, values);
        if (is_new || known->second.merge(values)) work_.insert(address);
    }

    void step(const Site& site) {
        const Operation& instruction = *site.instruction;
        if (site.flow == Flow::ret && site.targets.empty())
            return leave({instruction.visible().empty() ? 0 : instruction.operands[0].value});
        if (site.flow == Flow::call) return call(site);
        if (!move(instruction)) compute(instruction);
        if (site.flow == Flow::jump && site.targets.empty()) {
            result_.is_complete = false;
            result_.kept = {};
        }
        for (const Address target : site.targets) reach(target, now_);
        if (site.continues) reach(instruction.next(), now_);
    }

    void call(const Site& site) {
        use_operands(*site.instruction);
        const EntryValues before = now_;
        const auto go_on = [&](const Interface& callee) {
            now_ = before;
            apply(callee, 0);
            now_.move_stack(callee.pops.empty() ? 0 : static_cast<int>(*callee.pops.begin()));
            if (site.continues) reach(site.after(), now_);
        };
        // Unknown code is taken to keep what every convention keeps.
        const Interface unknown{.kept = callee_saved_registers, .passes = callee_saved_registers, .is_complete = false};
        if (site.targets.empty()) go_on(unknown);
        for (const Address target : site.targets) {
            const bool is_import = target >= import_area && program_.sites.at(target).flow == Flow::stop;
            go_on(is_import ? unknown : others_.of(target));
        }
    }

    // The callee's arguments start `distance` bytes above esp.
    void apply(const Interface& callee, int distance) {
        result_.is_complete &= callee.is_complete;
        use(callee.reads);
        for (const unsigned number : callee.stack_reads) {
            if (const auto height = now_.stack_height())
                result_.reads |= load({true, *height + distance + 4 * static_cast<int>(number)}).sources();
        }
        for (unsigned number = 0; number < 8; ++number) {
            if (number != reg::esp.number && callee.kept.lanes(number) == 0)
                forget(number, ~callee.passes.lanes(number));
        }
    }

    void leave(const std::set<u32>& pops) {
        result_.pops.insert(pops.begin(), pops.end());
        if (now_.stack_height() != 0) result_.is_complete = false;
        for (unsigned number = 0; number < 8; ++number) {
            const Traced& value = now_.registers[number];
            const RegisterBytes own = RegisterBytes::of(number);
            if (value.is_entry_value != number) result_.kept = result_.kept.without(own);
            result_.passes |= value.sources() & own;
            result_.reads |= value.sources().without(own);
        }
        for (const auto& [slot, value] : now_.slots) {
            if (!slot.on_stack) left_in_globals_[slot.place] |= value.sources();
        }
    }

    // False unless the instruction only copies dwords, or adjusts a stack address.
    bool move(const Operation& instruction) {
        const auto& operands = instruction.operands;
        if (instruction.operand_width != 32) return false;
        switch (instruction.kind) {
        case Kind::call: push({}); return true; // one that only pushes an address
        case Kind::mov: write(operands[0], read(operands[1])); return true;
        case Kind::push: push(read(operands[0])); return true;
        case Kind::pop: write(operands[0], pop()); return true;
        case Kind::xchg: {
            const Traced first = read(operands[0]), second = read(operands[1]);
            write(operands[0], second);
            write(operands[1], first);
            return true;
        }
        case Kind::pushad:
            for (const Traced& value : std::array(now_.registers)) push(value);
            return true;
        case Kind::popad:
            for (unsigned number = 8; number-- > 0;) {
                if (const Traced value = pop(); number != reg::esp.number) now_.registers[number] = value;
            }
            return true;
        case Kind::enter:
            push(now_.registers[reg::ebp.number]);
            now_.registers[reg::ebp.number] = now_.registers[reg::esp.number];
            now_.move_stack(-static_cast<int>(operands[0].value + 4 * operands[1].value));
            return true;
        case Kind::leave:
            now_.registers[reg::esp.number] = now_.registers[reg::ebp.number];
            now_.registers[reg::ebp.number] = pop();
            return true;
        case Kind::lea:
            if (instruction.is_padding()) return true;
            if (const auto slot = slot_of(operands[1]); slot && slot->on_stack) {
                write(operands[0], {.is_stack_address = slot->place});
                return true;
            }
            return false;
        case Kind::add:
        case Kind::sub:
            if (whole_register(operands[0]) != reg::esp.number || !operands[1].is_immediate()) return false;
            now_.move_stack(
                static_cast<int>(instruction.kind == Kind::add ? operands[1].value : 0 - operands[1].value));
            return true;
        default: return false;
        }
    }

    void compute(const Operation& instruction) {
        use_operands(instruction);
        const RegisterEffect effect = register_effect(instruction);
        std::optional<Offset> height = now_.stack_height();
        for (const Operand& operand : instruction.operands) {
            if (!operand.is_memory()) continue;
            if (operand.is_hidden() && operand.memory.base == reg::esp) {
                if (height) *height += operand.is_written ? -operand.bits / 8 : operand.bits / 8;
                if (height && operand.is_written) store({true, *height}, {});
            } else if (const auto slot = slot_of(operand); slot && operand.is_written) {
                for (int offset = 0; offset < operand.bits / 8; offset += 4)
                    store({slot->on_stack, slot->place + offset}, {});
            }
        }
        const bool sets_esp = !instruction.visible().empty() &&
                              whole_register(instruction.operands[0]) == reg::esp.number &&
                              effect.writes.overlaps(bytes_of(reg::esp));
        for (unsigned number = 0; number < 8; ++number) {
            if (effect.writes.lanes(number) != 0) forget(number, effect.overwrites.lanes(number));
        }
        if (!sets_esp) now_.registers[reg::esp.number].is_stack_address = height;
    }

    void use_operands(const Operation& instruction) {
        RegisterBytes reads = register_effect(instruction).reads;
        const auto& operands = instruction.operands;
        const bool is_mask = instruction.kind == Kind::and_ || instruction.kind == Kind::test;
        const bool sets_bits = instruction.kind == Kind::or_;
        if ((is_mask || sets_bits) && whole_register(operands[0]) && operands[1].is_immediate()) {
            const u32 surviving = is_mask ? operands[1].value : ~operands[1].value;
            for (unsigned i = 0; i < 4; ++i) {
                if (static_cast<u8>(surviving >> 8 * i) == 0)
                    reads = reads.without(RegisterBytes::of(operands[0].reg.number, 1U << i));
            }
        }
        use(reads);
        for (const Operand& operand : instruction.visible()) {
            use_as_address(operand);
            const auto slot = slot_of(operand);
            if (!slot || !operand.is_read) continue;
            for (Offset byte = slot->place; byte < slot->place + operand.bits / 8; ++byte)
                result_.reads |= load({slot->on_stack, byte & ~3}).sources(1 << (byte & 3));
        }
    }

    // The upper half of an address is no stale leftover, even if the lower half has been replaced, as it is in the
    // address of a texel. So the whole register counts.
    void use_as_address(const Operand& operand) {
        constexpr unsigned upper_half = 0b1100;
        if (!operand.is_accessed) return;
        const RegisterBytes address = bytes_of(operand.memory.base) | bytes_of(operand.memory.index);
        use(address);
        for (unsigned user = 0; user < 8; ++user) {
            const RegisterBytes sources = now_.registers[user].sources(address.lanes(user));
            for (unsigned number = 0; number < 8; ++number) {
                if ((sources.lanes(number) & upper_half) != 0) result_.reads |= RegisterBytes::of(number);
            }
        }
    }

    void use(RegisterBytes bytes) {
        for (unsigned number = 0; number < 8; ++number)
            result_.reads |= now_.registers[number].sources(bytes.lanes(number));
    }

    void forget(unsigned number, unsigned lanes) {
        Traced& value = now_.registers[number];
        for (unsigned i = 0; i < 4; ++i) {
            if ((lanes >> i & 1) != 0) value.may_hold[i] = {};
        }
        value.is_entry_value.reset();
        value.is_stack_address.reset();
    }

    std::optional<Slot> slot_of(const Operand& operand) const {
        if (!operand.is_memory() || operand.memory.index) return std::nullopt;
        if (!operand.memory.is_flat()) return std::nullopt;
        const auto displacement = static_cast<int>(operand.memory.displacement);
        if (!operand.memory.base) return Slot{false, displacement};
        if (operand.memory.base.bits != 32) return std::nullopt;
        const auto base = now_.registers[operand.memory.base.number].is_stack_address;
        return base ? std::optional(Slot{true, static_cast<int>(static_cast<u32>(*base) + displacement)})
                    : std::nullopt;
    }

    static std::optional<unsigned> argument_in(Slot slot) {
        return slot.on_stack && slot.place >= 4 && slot.place / 4 - 1U <= max_argument
                   ? std::optional<unsigned>(slot.place / 4 - 1)
                   : std::nullopt;
    }

    Traced load(Slot slot) {
        if (const auto number = argument_in(slot); number && !now_.overwritten_arguments.contains(*number))
            result_.stack_reads.insert(*number);
        const auto known = now_.slots.find(slot);
        return known == now_.slots.end() ? Traced{} : known->second;
    }

    void store(Slot slot, const Traced& value) {
        if (const auto number = argument_in(slot)) {
            now_.overwritten_arguments.insert(*number);
            result_.stack_writes.insert(*number);
        }
        if (value != Traced{} || now_.slots.contains(slot)) now_.slots[slot] = value;
    }

    Traced read(const Operand& operand) {
        if (const auto number = whole_register(operand)) return now_.registers[*number];
        if (const auto slot = slot_of(operand)) {
            if (!slot->on_stack) restored_from_.insert(slot->place);
            return load(*slot);
        }
        use_as_address(operand);
        return {};
    }

    void write(const Operand& operand, const Traced& value) {
        if (const auto number = whole_register(operand)) {
            now_.registers[*number] = value;
            return;
        }
        if (const auto slot = slot_of(operand)) return store(*slot, value);
        use_as_address(operand);
        result_.reads |= value.sources();
    }

    void push(const Traced& value) {
        const Traced pushed = value; // it may be esp itself
        now_.move_stack(-4);
        if (const auto height = now_.stack_height()) store({true, *height}, pushed);
    }

    Traced pop() {
        const auto height = now_.stack_height();
        now_.move_stack(4);
        return height ? load({true, *height}) : Traced{};
    }

    const Program& program_;
    const Function& function_;
    Interfaces& others_;
    Interface result_;
    std::map<Address, EntryValues> before_;
    std::set<Address> work_;
    EntryValues now_;
    std::map<Offset, RegisterBytes> left_in_globals_;
    std::set<Offset> restored_from_;
};

} // namespace

const Interface& Interfaces::of(Address entry) {
    // A recursive call meets this placeholder. The chain of callees is bounded, since it nests on the host's stack.
    const auto [known, is_new] = known_.try_emplace(
        entry, Interface{.kept = callee_saved_registers, .passes = RegisterBytes::all(), .is_complete = false});
    if (is_new && depth_ < 500) {
        ++depth_;
        known->second = Walk(program_, program_.functions.at(entry), *this).run();
        --depth_;
    }
    return known->second;
}

std::vector<std::string> location_names(RegisterBytes registers, const std::set<unsigned>& stack) {
    std::vector<std::string> names;
    for (const Register whole : {reg::eax, reg::ebx, reg::ecx, reg::edx, reg::esi, reg::edi, reg::ebp}) {
        const RegisterBytes bytes = registers & bytes_of(whole);
        if (!bytes.empty()) names.push_back(smallest_cover(bytes, whole).name());
    }
    for (const unsigned number : stack) names.push_back(fmt::format("stack{}", number));
    return names;
}

} // namespace podlift::lifter
