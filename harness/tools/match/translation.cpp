#include "harness/tools/match/translation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/compare/describe.hpp"

namespace podlift::harness {
namespace {

std::optional<u8> byte_at(const Space& memory, Address address) {
    return memory.can_read(address, 1) ? std::optional(*memory.host(address)) : std::nullopt;
}

std::string byte_text(const Space& memory, Address address) {
    const auto byte = byte_at(memory, address);
    return byte ? fmt::format("{:02x} at {:#x}", *byte, address) : "nothing";
}

std::optional<BuildDifference> in_x87(const x87::State& before, const x87::State& after) {
    if (before.control != after.control) return BuildDifference{"x87 control", hex(before.control), hex(after.control)};
    for (unsigned i = 0; i < 8; ++i) {
        const auto text = [&](const x87::State& fpu) { return fpu.is_empty(i) ? "empty" : float_text(fpu.st(i)); };
        if (before.is_empty(i) != after.is_empty(i) || (!before.is_empty(i) && before.st(i) != after.st(i)))
            return BuildDifference{fmt::format("st{}", i), text(before), text(after)};
    }
    return std::nullopt;
}

} // namespace

std::array<Address, 2> Translation::counterparts(Side side, Address address) const {
    const lifter::Image& image = side == Side::before ? matcher_.old_image() : matcher_.new_image();
    if (image.bytes_at(address).empty() && image.bytes_at(address - 1).empty()) return {address, address};
    return matcher_.addresses().estimates(side, address);
}

bool Translation::same_value(u32 before, u32 after) const {
    if (before == after) return true;
    const lifter::Import *old_import = matcher_.old_image().import_at(before),
                         *new_import = matcher_.new_image().import_at(after);
    if (old_import != nullptr && new_import != nullptr) return old_import->name == new_import->name;
    return std::ranges::count(counterparts(Side::before, before), after) != 0;
}

// Equal, or within a pointer to the same thing.
bool Translation::same_byte(const Space& before, Address old_address, const Space& after, Address new_address) const {
    if (byte_at(before, old_address) == byte_at(after, new_address)) return true;
    for (u32 back = 0; back < 4; ++back) {
        const u32 old_value = dword_or_zero(before, old_address - back),
                  new_value = dword_or_zero(after, new_address - back);
        if (old_value != new_value && same_value(old_value, new_value)) return true;
    }
    return false;
}

bool Translation::same_call(const RecordedCall& before, const RecordedCall& after) const {
    const auto same = [this](u32 a, u32 b) { return same_value(a, b); };
    return before.stub->name == after.stub->name && std::ranges::equal(before.registers, after.registers, same) &&
           std::ranges::equal(before.stack, after.stack, same) && before.memory == after.memory;
}

std::optional<BuildDifference> Translation::in_memory(Side writer, const BuildRun& before,
                                                      const BuildRun& after) const {
    const BuildRun& run = writer == Side::before ? before : after;
    const Address stack_bottom =
        Layout(writer == Side::before ? matcher_.old_image() : matcher_.new_image()).stack_bottom();
    for (const Patch& change : run.memory.changes(run.start)) {
        for (Address address = change.address; address - change.address < change.bytes.size(); ++address) {
            if (address >= stack_bottom && address < run.start.cpu.esp) continue;
            const auto addresses = [&](Address other) {
                return writer == Side::before ? std::pair(address, other) : std::pair(other, address);
            };
            const auto others = counterparts(writer, address);
            const auto agrees = [&](Address other) {
                return same_byte(before.memory, addresses(other).first, after.memory, addresses(other).second);
            };
            if (std::ranges::any_of(others, agrees)) continue;
            const auto [old_address, new_address] = addresses(others[0]);
            return BuildDifference{"memory", byte_text(before.memory, old_address),
                                   byte_text(after.memory, new_address)};
        }
    }
    return std::nullopt;
}

std::optional<BuildDifference> Translation::in_registers(const Cpu& before, const Cpu& after) const {
    for (const GeneralRegister& reg : general_registers) {
        if (!same_value(before.*reg.member, after.*reg.member))
            return BuildDifference{reg.name, hex(before.*reg.member), hex(after.*reg.member)};
    }
    return in_x87(before.fpu, after.fpu);
}

std::optional<BuildDifference> Translation::first_difference(const BuildRun& before, const BuildRun& after) const {
    const Result &old_result = before.result, &new_result = after.result;
    if (old_result.outcome.reason != new_result.outcome.reason) {
        return BuildDifference{"outcome", outcome_text(old_result.outcome, old_result.cpu.eip),
                               outcome_text(new_result.outcome, new_result.cpu.eip)};
    }
    // Two versions of a routine need not have got equally far when they fault.
    if (!old_result.outcome.returned()) return std::nullopt;
    const auto same = [this](const RecordedCall& a, const RecordedCall& b) { return same_call(a, b); };
    if (const auto [a, b] = std::ranges::mismatch(old_result.calls, new_result.calls, same);
        a != old_result.calls.end() || b != new_result.calls.end()) {
        return BuildDifference{fmt::format("call {} of a stub, or its arguments", a - old_result.calls.begin() + 1),
                               a == old_result.calls.end() ? "none" : a->stub->name,
                               b == new_result.calls.end() ? "none" : b->stub->name};
    }
    for (const Side writer : {Side::before, Side::after}) {
        if (auto difference = in_memory(writer, before, after)) return difference;
    }
    return in_registers(old_result.cpu, new_result.cpu);
}

std::optional<BuildDifference> flag_difference(const BuildRun& before, const BuildRun& after, u32 ignored) {
    if (!before.result.outcome.returned()) return std::nullopt;
    std::vector<Place> flags;
    find_flag_differences(before.result.cpu, after.result.cpu, before.undefined_flags | after.undefined_flags | ignored,
                          flags);
    if (flags.empty()) return std::nullopt;
    const Difference flag = describe(flags, {before.result, before.memory}, {after.result, after.memory}).front();
    return BuildDifference{flag.what, flag.oracle, flag.port};
}

} // namespace podlift::harness
