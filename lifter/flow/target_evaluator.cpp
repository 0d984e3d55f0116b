#include "lifter/flow/target_evaluator.hpp"

#include <algorithm>
#include <cstring>

namespace podlift::lifter {
namespace {

using Value = std::optional<u32>;

ZydisRegister whole(ZydisRegister reg) { return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LEGACY_32, reg); }

bool is_register(const ZydisDecodedOperand& operand, ZydisRegister reg) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && whole(operand.reg.value) == reg;
}

bool writes(const Instruction& instruction, ZydisRegister reg) {
    return std::ranges::any_of(instruction.operands, [&](const ZydisDecodedOperand& operand) {
        return is_register(operand, reg) && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    });
}

// An unknown register that is added to an address holds the GOT in position-independent code. Any other is the index.
enum class Role { base, index };

// Steps are numbered as in the path: a value "at" step n is the one before that instruction runs.
class Evaluator {
public:
    Evaluator(const Image& image, const std::vector<const Instruction*>& path, u32 index)
        : image_(image), path_(path), index_(index) {}

    TargetSample run() {
        const Instruction& transfer = *path_[0];
        if (transfer.is_far() || !transfer.is_supported()) return {}; // xend is a branch without operands
        if (transfer.flow() != Flow::ret) {
            sample_.target = operand(0, 0, Role::base);
        } else if (path_.size() > 1 && path_[1]->mnemonic() == ZYDIS_MNEMONIC_PUSH &&
                   path_[1]->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            sample_.target = operand(1, 0, Role::base);
        }
        return sample_;
    }

private:
    u32 use_index(IndexKind kind, u32 last) {
        if (sample_.index == IndexKind::none || kind < sample_.index) {
            sample_.index = kind;
            sample_.last_index = last;
        }
        return index_;
    }

    Value unknown(Role role) {
        return role == Role::base && image_.got ? *image_.got : use_index(IndexKind::open, ~0U);
    }

    Value operand(std::size_t step, std::size_t number, Role role) {
        const ZydisDecodedOperand& source = path_[step]->operands[number];
        if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return static_cast<u32>(source.imm.value.u);
        if (source.type == ZYDIS_OPERAND_TYPE_REGISTER) return reg(step, whole(source.reg.value), role);
        if (source.type != ZYDIS_OPERAND_TYPE_MEMORY) return std::nullopt;

        const TargetSample before = sample_;
        const Value place = address(step, source.mem);
        const auto bytes = place ? image_.bytes_at(*place) : std::span<const u8>();
        const bool is_variable = sample_.index == before.index && role == Role::index;
        if (source.size > 32 || bytes.size() < 4 || is_variable) {
            sample_ = before;
            return step == 0 ? std::nullopt : unknown(role);
        }
        u32 value = 0;
        std::memcpy(&value, bytes.data(), source.size / 8);
        if (source.size == 32) sample_.slot = place;
        return value;
    }

    Value address(std::size_t step, const ZydisDecodedOperandMem& memory) {
        if (memory.base == ZYDIS_REGISTER_ESP) return std::nullopt;
        const bool has_index = memory.index != ZYDIS_REGISTER_NONE;
        const Value base = memory.base == ZYDIS_REGISTER_NONE ? 0 : reg(step, whole(memory.base), Role::base);
        const Value index = has_index ? reg(step, whole(memory.index), Role::index) : 0;
        if (!base || !index) return std::nullopt;
        return *base + *index * memory.scale + static_cast<u32>(memory.disp.value);
    }

    Value reg(std::size_t step, ZydisRegister wanted, Role role) {
        if (++effort_ > 200) return std::nullopt;
        for (++step; step < path_.size(); ++step) {
            if (const Value last = upper_bound(step, wanted)) return use_index(IndexKind::compared, *last);
            const Instruction& instruction = *path_[step];
            if (instruction.flow() == Flow::call && is_pc_thunk(instruction, wanted)) return instruction.next();
            if (instruction.is_repeated() && instruction.info.opcode >= 0xae) {
                if (wanted == ZYDIS_REGISTER_ECX || wanted == ZYDIS_REGISTER_EDI) return after_scan(step, wanted);
            }
            if (writes(instruction, wanted)) return result(step, role);
        }
        return unknown(role);
    }

    // What `cmp wanted, n` and the branch at `step` have shown, given the way the path went.
    Value upper_bound(std::size_t step, ZydisRegister wanted) const {
        const Instruction& branch = *path_[step];
        const bool taken = path_[step - 1]->address != branch.next();
        const bool inclusive = branch.mnemonic() == (taken ? ZYDIS_MNEMONIC_JBE : ZYDIS_MNEMONIC_JNBE);
        if (!inclusive && branch.mnemonic() != (taken ? ZYDIS_MNEMONIC_JB : ZYDIS_MNEMONIC_JNB)) return std::nullopt;
        for (++step; step < path_.size() && !writes(*path_[step], wanted); ++step) {
            const Instruction& earlier = *path_[step];
            if (!writes(earlier, ZYDIS_REGISTER_EFLAGS) && earlier.info.cpu_flags->modified == 0) continue;
            if (earlier.mnemonic() != ZYDIS_MNEMONIC_CMP || !is_register(earlier.operands[0], wanted)) break;
            if (earlier.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) break;
            const u32 limit = earlier.operands[1].imm.value.u & (~0U >> (32 - earlier.operands[0].size));
            return inclusive ? limit : limit - 1;
        }
        return std::nullopt;
    }

    bool is_pc_thunk(const Instruction& call, ZydisRegister wanted) const {
        const auto target = call.direct_target();
        const auto load = target ? decode(image_.bytes_at(*target), *target) : std::nullopt;
        return load && load->mnemonic() == ZYDIS_MNEMONIC_MOV && is_register(load->operands[0], wanted) &&
               load->operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
               load->operands[1].mem.base == ZYDIS_REGISTER_ESP && load->operands[1].mem.disp.value == 0;
    }

    // A switch by `repne scas`: the index is the number of values that it passed over.
    Value after_scan(std::size_t step, ZydisRegister wanted) {
        const IndexKind before = sample_.index;
        const Value count = reg(step, ZYDIS_REGISTER_ECX, Role::index);
        if (!count || *count == 0 || sample_.index != before) return std::nullopt;
        const u32 scanned = use_index(IndexKind::compared, *count - 1) + 1;
        if (wanted == ZYDIS_REGISTER_ECX) return *count - scanned;
        const Value start = reg(step, wanted, Role::base);
        return start ? Value(*start + scanned * (path_[step]->operands[0].size / 8)) : std::nullopt;
    }

    // What the instruction at `step` puts into its first operand.
    Value result(std::size_t step, Role role) {
        const Instruction& instruction = *path_[step];
        const auto combine = [&](std::size_t first, Role operand_role, auto operation) -> Value {
            const Value a = operand(step, first, operand_role);
            const Value b = operand(step, first + 1, operand_role);
            return a && b ? Value(operation(*a, *b)) : std::nullopt;
        };
        switch (instruction.mnemonic()) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVZX: return operand(step, 1, role);
        case ZYDIS_MNEMONIC_LEA: return address(step, instruction.operands[1].mem);
        case ZYDIS_MNEMONIC_ADD: return combine(0, role, std::plus<>());
        case ZYDIS_MNEMONIC_SUB: return combine(0, role, std::minus<>());
        case ZYDIS_MNEMONIC_SHL: return combine(0, Role::index, [](u32 a, u32 b) { return a << (b & 31); });
        case ZYDIS_MNEMONIC_IMUL:
            if (instruction.visible().size() < 2) break;
            return combine(instruction.visible().size() - 2, Role::index, std::multiplies<>());
        case ZYDIS_MNEMONIC_NEG: {
            const Value value = operand(step, 0, Role::index);
            // Counting down from a table's end has no bound that a scan could find.
            return value && sample_.index != IndexKind::open ? Value(0 - *value) : std::nullopt;
        }
        case ZYDIS_MNEMONIC_AND: {
            if (instruction.operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) break;
            const auto mask = static_cast<u32>(instruction.operands[1].imm.value.u);
            if (mask > 0xffff) break;
            return use_index(IndexKind::masked, mask) & mask;
        }
        case ZYDIS_MNEMONIC_POP:
            if (step + 1 < path_.size() && path_[step + 1]->flow() == Flow::call &&
                path_[step + 1]->direct_target() == instruction.address) {
                return path_[step + 1]->next();
            }
            break;
        default: break;
        }
        return unknown(role);
    }

    const Image& image_;
    const std::vector<const Instruction*>& path_;
    u32 index_;
    TargetSample sample_;
    int effort_ = 0;
};

} // namespace

TargetSample sample_target(const Image& image, const std::vector<const Instruction*>& path, u32 index) {
    return Evaluator(image, path, index).run();
}

} // namespace podlift::lifter
