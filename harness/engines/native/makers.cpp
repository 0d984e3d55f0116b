#include "harness/engines/native/makers.hpp"

#include <algorithm>

#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;
using lifter::Operation;

bool are_within(unsigned units, x87::Float80 a, x87::Float80 b) {
    if (a == b) return true;
    const auto is_finite = [](x87::Float80 value) { return (value.sign_exponent & 0x7fff) != 0x7fff; };
    if (!is_finite(a) || !is_finite(b) || (a.sign_exponent ^ b.sign_exponent) >> 15 != 0) return false;
    // Without the integer bit, consecutive values are consecutive numbers.
    const auto rank = [](x87::Float80 value) {
        return static_cast<unsigned __int128>(value.sign_exponent) << 63 | (value.significand << 1 >> 1);
    };
    return std::max(rank(a), rank(b)) - std::min(rank(a), rank(b)) <= units;
}

bool may_be_accessed_in_part(const Operation& instruction) {
    constexpr unsigned extended_bits = 80;
    const bool is_push_or_pop = instruction.kind == Kind::push || instruction.kind == Kind::pop;
    const lifter::Operand* const memory = instruction.visible_memory();
    return (is_push_or_pop && instruction.operands[0].reg.is_segment()) || instruction.kind == Kind::bound ||
           (instruction.kind == Kind::ret && instruction.is_far) ||
           (memory != nullptr && memory->bits == extended_bits);
}

} // namespace

bool pushes_selector_as_dword(const Operation& instruction) {
    return instruction.kind == Kind::push && instruction.operands[0].reg.is_segment() &&
           instruction.operand_width == 32;
}

bool clear_rest_of_selector_slot(const Cpu& after, Space& memory) {
    return memory.number_at(after.esp + 2, 2).value_or(0) != 0 && memory.write(after.esp + 2, Bytes(2));
}

std::optional<Address> refused_in_part(const Operation& instruction, const Cpu& before, const Space& memory) {
    if (!may_be_accessed_in_part(instruction) || instruction.stores_through_cs()) return std::nullopt;
    for (const MemoryAccess& access : memory_accesses(instruction, before)) {
        if (!memory.can_access(access.address, access.size, access.written)) return access.address;
    }
    return std::nullopt;
}

// Whether a result was rounded up, or rounded at all, depends on the bits beyond its last place.
bool is_within_tolerance(const x87::State& host, const x87::State& ours) {
    constexpr unsigned of_rounding = x87::status::c1 | x87::status::inexact | x87::status::underflow;
    const unsigned units = x87::rounding_of(ours.control) == x87::Rounding::nearest ? 1 : 2;
    return host.control == ours.control && host.occupied == ours.occupied &&
           ((host.status ^ ours.status) & ~of_rounding) == 0 &&
           std::ranges::equal(host.registers, ours.registers,
                              [&](x87::Float80 a, x87::Float80 b) { return are_within(units, a, b); });
}

} // namespace podlift::harness
