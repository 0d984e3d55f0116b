#include "lifter/image/builder.hpp"

#include <algorithm>
#include <array>

namespace podlift::lifter {
namespace {

using Code = std::span<const u8>;

// Both __CHK, in `xchg eax, [esp+4]; call __STK`, and __STK, in `sub eax, esp; neg eax`, have their own beginnings.
constexpr std::array<u8, 5> start_of_chk{0x87, 0x44, 0x24, 0x04, 0xe8};
constexpr std::array<u8, 4> new_top{0x29, 0xe0, 0xf7, 0xd8}, new_top_by_masm{0x2b, 0xc4, 0xf7, 0xd8};
constexpr std::array<u8, 2> call_through_memory{0xff, 0x15};
constexpr u8 load_eax = 0xa1, ret = 0xc3;
constexpr std::size_t size_of_stk = 48, size_of_getter = 12;

Code code_at(const Image& image, Address address, std::size_t size) {
    const Code rest = image.bytes_at(address);
    return rest.first(std::min(rest.size(), size));
}

// Gives the address after each place where the pattern stands.
std::vector<Address> find_all(Address address, Code code, Code pattern) {
    std::vector<Address> found;
    for (Code rest = code; !std::ranges::search(rest, pattern).empty();) {
        rest = {std::ranges::search(rest, pattern).end(), rest.end()};
        found.push_back(address + static_cast<u32>(code.size() - rest.size()));
    }
    return found;
}

// The check calls through __GetThreadPtr, which in the file leads to `mov eax, [__FirstThreadData]; ret`.
std::optional<Address> thread_pointer_of(const Image& image, Address getter_slot) {
    const Address getter = image.dword_at(getter_slot).value_or(0);
    const Code code = code_at(image, getter, size_of_getter);
    if (code.size() < 6 || code.front() != load_eax || std::ranges::count(code.subspan(5), ret) == 0)
        return std::nullopt;
    const Address pointer = *image.dword_at(getter + 1);
    return image.dword_at(pointer) == 0 ? std::optional(pointer) : std::nullopt;
}

} // namespace

void bind_watcom_thread(ImageBuilder& builder) {
    const Image& image = builder.image;
    std::vector<Address> checks;
    for (const Section& section : image.sections) {
        if (!section.code) continue;
        const Code code = code_at(image, section.address, section.size);
        for (const Address distance : find_all(section.address, code, start_of_chk))
            checks.push_back(distance + 4 + image.dword_at(distance).value_or(0));
        for (const Code pattern : {Code(new_top), Code(new_top_by_masm)})
            std::ranges::copy(find_all(section.address, code, pattern), std::back_inserter(checks));
    }
    for (const Address check : checks) {
        const std::vector<Address> calls = find_all(check, code_at(image, check, size_of_stk), call_through_memory);
        if (calls.empty()) continue;
        const Address getter_slot = image.dword_at(calls.front()).value_or(0);
        const std::optional<Address> pointer = thread_pointer_of(image, getter_slot);
        if (!pointer) continue;
        builder.bind(*pointer, watcom_thread_data, "Watcom's thread pointer");
        // A program that starts a thread makes __GetThreadPtr ask Windows instead, and a snapshot must not bring that.
        builder.image.bound_slots.push_back(getter_slot);
    }
}

} // namespace podlift::lifter
