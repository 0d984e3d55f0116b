#include "lifter/analysis/interface.hpp"

#include <fmt/format.h>

#include "lifter/analysis/entry_values.hpp"

namespace podlift::lifter {
namespace {

constexpr unsigned ebp_number = 5;
constexpr unsigned max_argument = 255;

std::optional<unsigned> whole_register(const ZydisDecodedOperand& operand) {
    const bool is_one = operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value >= ZYDIS_REGISTER_EAX &&
                        operand.reg.value <= ZYDIS_REGISTER_EDI;
    return is_one ? std::optional<unsigned>(operand.reg.value - ZYDIS_REGISTER_EAX) : std::nullopt;
}

// Follows the entry values through one function. Copying a whole dword moves a value; anything else uses it.
class Walk {
public:
    Walk(const Program& program, const Function& function, Interfaces& others)
        : program_(program), function_(function), others_(others) {}

    Interface run() {
        result_.kept = function_.returns ? 0xff & ~(1 << esp_number) : 0;
        reach(function_.entry, EntryValues::at_entry());
        while (!work_.empty()) {
            const Site& site = program_.sites.at(work_.extract(work_.begin()).value());
            now_ = before_.at(site.address);
            if (site.flow != Flow::stop) step(site);
        }
        for (const auto& [global, sources] : left_in_globals_)
            result_.reads |= restored_from_.contains(global) ? 0 : sources;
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
        const Instruction& instruction = *site.instruction;
        if (site.flow == Flow::ret && site.targets.empty())
            return leave({instruction.visible().empty() ? 0 : static_cast<u32>(instruction.operands[0].imm.value.u)});
        if (site.flow == Flow::call) return call(site);
        if (!move(instruction)) compute(instruction);
        if (site.flow == Flow::jump && site.targets.empty()) result_.is_complete = false, result_.kept = 0;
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
            if (site.continues) reach(site.instruction->next(), now_);
        };
        // Unknown code is taken to keep what every convention keeps.
        const Interface unknown{.kept = 0xe8, .passes = 0xfff0f000, .is_complete = false};
        if (site.targets.empty()) go_on(unknown);
        for (const Address target : site.targets) {
            const bool is_import = target >= import_area && program_.sites.at(target).flow == Flow::stop;
            go_on(is_import ? unknown : others_.of(target));
        }
    }

    // Its arguments start `distance` bytes above esp.
    void apply(const Interface& callee, int distance) {
        result_.is_complete &= callee.is_complete;
        use(callee.reads);
        for (const unsigned number : callee.stack_reads) {
            if (const auto height = now_.stack_height())
                result_.reads |= load({true, *height + distance + 4 * static_cast<int>(number)}).sources();
        }
        for (unsigned number = 0; number < 8; ++number) {
            if (number != esp_number && (callee.kept >> number & 1) == 0)
                forget(number, ~callee.passes >> 4 * number & 0xf);
        }
    }

    void leave(const std::set<u32>& pops) {
        result_.pops.insert(pops.begin(), pops.end());
        if (now_.stack_height() != 0) result_.is_complete = false;
        for (unsigned number = 0; number < 8; ++number) {
            const Traced& value = now_.registers[number];
            const RegisterBytes own = 0xfU << 4 * number;
            if (value.is_entry_value != number) result_.kept &= ~(1 << number);
            result_.passes |= value.sources() & own;
            result_.reads |= value.sources() & ~own;
        }
        for (const auto& [slot, value] : now_.slots) {
            if (!slot.on_stack) left_in_globals_[slot.place] |= value.sources();
        }
    }

    // False unless the instruction only copies dwords, or adjusts a stack address.
    bool move(const Instruction& instruction) {
        const auto& operands = instruction.operands;
        if (instruction.info.operand_width != 32) return false;
        if (instruction.flow() == Flow::call) return push({}), true; // one that only pushes an address
        switch (instruction.mnemonic()) {
        case ZYDIS_MNEMONIC_MOV: return write(operands[0], read(operands[1])), true;
        case ZYDIS_MNEMONIC_PUSH: return push(read(operands[0])), true;
        case ZYDIS_MNEMONIC_POP: return write(operands[0], pop()), true;
        case ZYDIS_MNEMONIC_XCHG: {
            const Traced first = read(operands[0]), second = read(operands[1]);
            return write(operands[0], second), write(operands[1], first), true;
        }
        case ZYDIS_MNEMONIC_PUSHAD:
            for (const Traced& value : std::array(now_.registers)) push(value);
            return true;
        case ZYDIS_MNEMONIC_POPAD:
            for (unsigned number = 8; number-- > 0;) {
                if (const Traced value = pop(); number != esp_number) now_.registers[number] = value;
            }
            return true;
        case ZYDIS_MNEMONIC_ENTER:
            push(now_.registers[ebp_number]);
            now_.registers[ebp_number] = now_.registers[esp_number];
            return now_.move_stack(-static_cast<int>(operands[0].imm.value.u + 4 * operands[1].imm.value.u)), true;
        case ZYDIS_MNEMONIC_LEAVE:
            now_.registers[esp_number] = now_.registers[ebp_number];
            return now_.registers[ebp_number] = pop(), true;
        case ZYDIS_MNEMONIC_LEA:
            // Assemblers pad with `lea eax, [eax]`.
            if (operands[1].mem.base == operands[0].reg.value && operands[1].mem.index == ZYDIS_REGISTER_NONE &&
                operands[1].mem.disp.value == 0)
                return true;
            if (const auto slot = slot_of(operands[1]); slot && slot->on_stack)
                return write(operands[0], {.is_stack_address = slot->place}), true;
            return false;
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
            if (whole_register(operands[0]) != esp_number || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
                return false;
            return now_.move_stack(operands[1].imm.value.s * (instruction.mnemonic() == ZYDIS_MNEMONIC_ADD ? 1 : -1)),
                   true;
        default: return false;
        }
    }

    void compute(const Instruction& instruction) {
        use_operands(instruction);
        const RegisterEffect effect = register_effect(instruction);
        std::optional<Offset> height = now_.stack_height();
        for (const ZydisDecodedOperand& operand : instruction.operands) {
            const bool is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
            if (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand.mem.base == ZYDIS_REGISTER_ESP) {
                if (height) *height += is_written ? -operand.size / 8 : operand.size / 8;
                if (height && is_written) store({true, *height}, {});
            } else if (const auto slot = slot_of(operand); slot && is_written) {
                for (int offset = 0; offset < operand.size / 8; offset += 4)
                    store({slot->on_stack, slot->place + offset}, {});
            }
        }
        const bool sets_esp = !instruction.visible().empty() && whole_register(instruction.operands[0]) == esp_number &&
                              effect.writes >> 4 * esp_number != 0;
        for (unsigned number = 0; number < 8; ++number) {
            if ((effect.writes >> 4 * number & 0xf) != 0) forget(number, effect.overwrites >> 4 * number & 0xf);
        }
        if (!sets_esp) now_.registers[esp_number].is_stack_address = height;
    }

    void use_operands(const Instruction& instruction) {
        RegisterBytes reads = register_effect(instruction).reads;
        const auto& operands = instruction.operands;
        const bool is_mask =
            instruction.mnemonic() == ZYDIS_MNEMONIC_AND || instruction.mnemonic() == ZYDIS_MNEMONIC_TEST;
        const bool sets_bits = instruction.mnemonic() == ZYDIS_MNEMONIC_OR;
        if ((is_mask || sets_bits) && whole_register(operands[0]) && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            const u64 surviving = is_mask ? operands[1].imm.value.u : ~operands[1].imm.value.u;
            for (unsigned i = 0; i < 4; ++i) reads &= (surviving >> 8 * i & 0xff) == 0 ? ~(0x11111111U << i) : ~0U;
        }
        use(reads);
        for (const ZydisDecodedOperand& operand : instruction.visible()) {
            const auto slot = slot_of(operand);
            if (!slot || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) == 0) continue;
            for (Offset byte = slot->place; byte < slot->place + operand.size / 8; ++byte)
                result_.reads |= load({slot->on_stack, byte & ~3}).sources(1 << (byte & 3));
        }
    }

    void use(RegisterBytes bytes) {
        for (unsigned number = 0; number < 8; ++number)
            result_.reads |= now_.registers[number].sources(bytes >> 4 * number & 0xf);
    }

    void forget(unsigned number, unsigned bytes) {
        Traced& value = now_.registers[number];
        for (unsigned i = 0; i < 4; ++i) value.may_hold[i] = (bytes >> i & 1) != 0 ? 0 : value.may_hold[i];
        value.is_entry_value.reset();
        value.is_stack_address.reset();
    }

    std::optional<Slot> slot_of(const ZydisDecodedOperand& operand) const {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE) return std::nullopt;
        if (operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS) return std::nullopt;
        const auto displacement = static_cast<int>(operand.mem.disp.value);
        if (operand.mem.base == ZYDIS_REGISTER_NONE) return Slot{false, displacement};
        if (operand.mem.base < ZYDIS_REGISTER_EAX || operand.mem.base > ZYDIS_REGISTER_EDI) return std::nullopt;
        const auto base = now_.registers[operand.mem.base - ZYDIS_REGISTER_EAX].is_stack_address;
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
        if (const auto number = argument_in(slot)) now_.overwritten_arguments.insert(*number);
        if (value != Traced{} || now_.slots.contains(slot)) now_.slots[slot] = value;
    }

    Traced read(const ZydisDecodedOperand& operand) {
        if (const auto number = whole_register(operand)) return now_.registers[*number];
        if (const auto slot = slot_of(operand)) {
            if (!slot->on_stack) restored_from_.insert(slot->place);
            return load(*slot);
        }
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) use(bytes_of(operand.mem.base) | bytes_of(operand.mem.index));
        return {};
    }

    void write(const ZydisDecodedOperand& operand, const Traced& value) {
        if (const auto number = whole_register(operand)) return void(now_.registers[*number] = value);
        if (const auto slot = slot_of(operand)) return store(*slot, value);
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) use(bytes_of(operand.mem.base) | bytes_of(operand.mem.index));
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
    const auto [known, is_new] =
        known_.try_emplace(entry, Interface{.kept = 0xe8, .passes = ~0U, .is_complete = false});
    if (is_new && depth_ < 500) {
        ++depth_;
        known->second = Walk(program_, program_.functions.at(entry), *this).run();
        --depth_;
    }
    return known->second;
}

std::vector<std::string> location_names(RegisterBytes registers, const std::set<unsigned>& stack) {
    std::vector<std::string> names;
    for (const unsigned number : {0, 3, 1, 2, 6, 7, 5}) {
        const unsigned bytes = registers >> 4 * number & 0xf;
        const bool has_parts = number < 4;
        const int first = bytes == 1 && has_parts   ? ZYDIS_REGISTER_AL
                          : bytes == 2 && has_parts ? ZYDIS_REGISTER_AH
                          : bytes <= 3              ? ZYDIS_REGISTER_AX
                                                    : ZYDIS_REGISTER_EAX;
        if (bytes != 0) names.emplace_back(ZydisRegisterGetString(static_cast<ZydisRegister>(first + number)));
    }
    for (const unsigned number : stack) names.push_back(fmt::format("stack{}", number));
    return names;
}

} // namespace podlift::lifter
