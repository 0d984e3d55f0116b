#include "lifter/flow/code_references.hpp"

#include <array>

#include "lifter/flow/patches.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 longest_head = 4;  // the bytes of an instruction before its displacement
constexpr u32 widest_store = 10; // an x87 number

// The store that starts at `start`, if its displacement is the dword at `place`.
std::optional<DirectStore> store_at(const Image& image, Address start, Address place) {
    const auto instruction = decode(image.bytes_at(start), start);
    if (!instruction || instruction->encoding.displacement.offset != place - start ||
        instruction->encoding.displacement.bits != 32)
        return std::nullopt;
    for (const Operand& operand : instruction->visible()) {
        if (!operand.is_memory() || !operand.is_written) continue;
        const ByteRange bytes = ByteRange::at(operand.memory.displacement, operand.size());
        return DirectStore{*instruction, bytes, !operand.memory.is_fixed()};
    }
    return std::nullopt;
}

// The known instruction that has the dword at `place` for an operand.
std::optional<Address> owner_of(const Program& known, Address place) {
    const auto after = known.sites.lower_bound(place);
    if (after == known.sites.begin()) return std::nullopt;
    const std::optional<Operation>& instruction = std::prev(after)->second.instruction;
    const auto is_it = [&](ByteRange field) { return field.begin == place && field.size() == sizeof(Address); };
    const bool has_it =
        instruction && (is_it(immediate_bytes(*instruction)) || is_it(displacement_bytes(*instruction)));
    return has_it ? std::optional(instruction->address) : std::nullopt;
}

// The bytes before a displacement can often be read in several ways. A known instruction settles it. Otherwise a
// store without a register is the likelier, and of those the longest, which has the prefixes.
std::optional<DirectStore> store_through(const Image& image, const Program& known, Address place) {
    std::optional<DirectStore> best;
    for (Address start = place - longest_head; start != place; ++start) {
        auto store = store_at(image, start, place);
        if (store && known.sites.contains(start)) return store;
        if (store && (!best || (best->is_indexed && !store->is_indexed))) best = std::move(store);
    }
    const std::optional<Address> owner = owner_of(known, place);
    return owner ? store_at(image, *owner, place) : best;
}

// Text can pass for one address, but hardly for two that are near each other.
std::vector<Address> code_addresses_in_tables(const Image& image) {
    constexpr u32 reach = 0x4000;
    const bool lists_all = image.format != ImageFormat::elf && !image.relocations.empty();
    std::vector<Address> listed;
    for (const Segment& segment : image.segments) {
        for (u32 offset = 0; segment.address < import_area && offset + 8 <= segment.bytes.size(); ++offset) {
            std::array<Address, 2> pair{};
            std::memcpy(pair.data(), &segment.bytes[offset], sizeof pair);
            // Most of an image is zeros, and here the next four dwords are too.
            if (pair == std::array<Address, 2>{}) offset += 4;
            if (pair[0] == pair[1] || pair[0] - pair[1] + reach > 2 * reach || !image.in_code_section(pair[0]))
                continue;
            if (!lists_all || std::ranges::binary_search(image.relocations, segment.address + offset))
                listed.insert(listed.end(), pair.begin(), pair.end());
        }
    }
    std::ranges::sort(listed);
    return listed;
}

} // namespace

CodeReferences::CodeReferences(const Image& image) : image_(image), listed_(code_addresses_in_tables(image)) {
    for_each_dword_of_code(image, [&](Address place, Address address) {
        if (address != 0 && !image.bytes_at(address).empty()) places_.emplace_back(address, place);
    });
    std::ranges::sort(places_);
}

bool CodeReferences::is_listed_in_table(Address address) const { return std::ranges::binary_search(listed_, address); }

std::vector<Address> CodeReferences::places_that_mention(Address address) const {
    std::vector<Address> places;
    for (const auto& each : std::ranges::equal_range(places_, address, {}, &std::pair<Address, Address>::first))
        places.push_back(each.second);
    return places;
}

std::vector<DirectStore> CodeReferences::stores_into(ByteRange range, const Program& known) const {
    std::vector<DirectStore> stores;
    if (range.begin >= range.end) return stores;
    const Address lowest = range.begin - std::min(range.begin, widest_store - 1);
    for (auto each = std::ranges::lower_bound(places_, std::pair(lowest, Address{0}));
         each != places_.end() && each->first < range.end; ++each) {
        auto store = store_through(image_, known, each->second);
        if (store && store->bytes.end > range.begin) stores.push_back(std::move(*store));
    }
    return stores;
}

} // namespace podlift::lifter
