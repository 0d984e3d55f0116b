#include "lifter/flow/inline_data.hpp"

#include <algorithm>
#include <cctype>

namespace podlift::lifter {

std::optional<Address> end_of_text(const Image& image, Address start) {
    constexpr std::ptrdiff_t shortest = 4;
    const auto bytes = image.bytes_at(start);
    const auto ends_text = [](u8 byte) { return byte == '$' || (std::isprint(byte) == 0 && std::isspace(byte) == 0); };
    const auto end = std::ranges::find_if(bytes, ends_text);
    if (end - bytes.begin() < shortest || end == bytes.end() || (*end != 0 && *end != '$')) return std::nullopt;
    // The pops of an epilogue are capital letters, so a word in them is no sign of text.
    const auto is_no_push_or_pop = [](u8 byte) { return byte < 'P' || byte > '_'; };
    if (std::count_if(bytes.begin(), end, is_no_push_or_pop) < shortest - 1) return std::nullopt;
    return start + static_cast<u32>(end - bytes.begin()) + 1;
}

bool is_followed_by_data(const Image& image, const KnownCode& known, const Site& call) {
    constexpr u32 widest_alignment = 16;
    constexpr u8 int3 = 0xcc, nop = 0x90;
    const Address next = call.instruction->next();
    if (image.read(next, 2) == Bytes(2)) return true;
    for (Address start = next; start != next + widest_alignment && !image.bytes_at(start).empty(); ++start) {
        // After a known callee, a short store is likelier to patch an opcode.
        const auto is_of_variable = [&](const DirectStore& store) {
            return store.bytes.begin == start && (call.is_open || store.bytes.size() >= sizeof(u32));
        };
        if (std::ranges::any_of(known.stores_into({start, start + 1}), is_of_variable)) return true;
        if (!known.places_that_mention(start).empty() && end_of_text(image, start)) return true;
        const u8 byte = image.bytes_at(start).front();
        if (byte != 0 && byte != int3 && byte != nop) break;
    }
    return false;
}

} // namespace podlift::lifter
