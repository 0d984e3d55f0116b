#include "harness/tools/match/translation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/compare/describe.hpp"
#include "lifter/image/c_library.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

std::optional<u8> byte_at(const Space& memory, Address address) {
    return memory.can_read(address, 1) ? std::optional(*memory.host(address)) : std::nullopt;
}

std::string byte_text(const Space& memory, Address address) {
    const auto byte = byte_at(memory, address);
    return byte ? fmt::format("{:02x} at {:#x}", *byte, address) : "nothing";
}

// The status word is left out, since two versions of a routine may well compare and round in other ways.
std::optional<BuildDifference> in_cpu(const BuildRun& before, const BuildRun& after, CpuMask mask) {
    using enum Place::Kind;
    const Cpu old_cpu = with_x87_top_at_zero(before.result.cpu), new_cpu = with_x87_top_at_zero(after.result.cpu);
    mask.popped = PoppedRegisters::ignored;
    mask.leave_out({eip, segment, x87_status, x87_tags});
    std::vector<Place> places;
    find_cpu_differences(old_cpu, new_cpu, mask, places);
    if (places.empty()) return std::nullopt;
    const Difference first = describe_briefly(std::ranges::min(places), old_cpu, new_cpu);
    return BuildDifference{first.what, first.oracle, first.port};
}

} // namespace

std::array<Address, 2> Translation::counterparts(Side side, Address address) const {
    const lifter::Image& image = side == Side::before ? matcher_.old_image() : matcher_.new_image();
    if (lifter::belongs_to_c_library(image, address)) return {address, address};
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

std::optional<BuildDifference> Translation::first_difference(const BuildRun& before, const BuildRun& after,
                                                             u32 flags) const {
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
                               a == old_result.calls.end() ? "none" : lifter::toml_key(a->stub->name),
                               b == new_result.calls.end() ? "none" : lifter::toml_key(b->stub->name)};
    }
    for (const Side writer : {Side::before, Side::after}) {
        if (auto difference = in_memory(writer, before, after)) return difference;
    }
    return in_cpu(before, after,
                  {.flags = flags, .is_same_address = [this](u32 a, u32 b) { return same_value(a, b); }});
}

} // namespace podlift::harness
