#include "lifter/flow/patches.hpp"

#include <algorithm>
#include <iterator>

namespace podlift::lifter {

ByteRange immediate_bytes(const Operation& instruction) {
    const auto& immediates = instruction.encoding.immediates;
    if (immediates[0].bits == 0 || (instruction.is_far && instruction.flow() != Flow::ret)) return {};
    const Address begin = instruction.address + immediates[0].offset;
    return {begin, begin + (immediates[0].bits + immediates[1].bits) / 8};
}

ByteRange displacement_bytes(const Operation& instruction) {
    const Address begin = instruction.address + instruction.encoding.displacement.offset;
    return {begin, begin + instruction.encoding.displacement.bits / 8};
}

bool is_operand_byte(const Operation& instruction, Address byte) {
    return immediate_bytes(instruction).contains(byte) || displacement_bytes(instruction).contains(byte);
}

std::vector<Address> fixed_bytes(const Site& form) {
    const ByteRange immediate = form.patched_immediate ? immediate_bytes(*form.instruction) : ByteRange{};
    const ByteRange displacement = form.patched_displacement ? displacement_bytes(*form.instruction) : ByteRange{};
    std::vector<Address> bytes;
    for (Address byte = form.address; byte != form.instruction->next(); ++byte) {
        if (!immediate.contains(byte) && !displacement.contains(byte)) bytes.push_back(byte);
    }
    return bytes;
}

const Site* form_among(const Site& site, std::span<const u8> bytes) {
    const auto fits = [&](const Site& form, bool is_exact) {
        if (!form.instruction || form.instruction->length > bytes.size()) return false;
        for (u32 i = 0; i < form.instruction->length; ++i) {
            const bool counts = is_exact || !is_operand_byte(*form.instruction, form.address + i);
            if (counts && form.instruction->bytes()[i] != bytes[i]) return false;
        }
        return true;
    };
    if (fits(site, false)) return &site;
    const auto found = std::ranges::find_if(site.variants, [&](const Site& variant) {
        return fits(variant, variant.instruction->direct_target().has_value());
    });
    return found == site.variants.end() ? nullptr : &*found;
}

Bytes variant_bytes(const Image& image, const Operation& instruction) {
    Bytes bytes(instruction.bytes().begin(), instruction.bytes().end());
    const auto original = image.read(instruction.address, instruction.length);
    for (u32 i = 0; original && !instruction.direct_target() && i < bytes.size(); ++i) {
        if (is_operand_byte(instruction, instruction.address + i)) bytes[i] = (*original)[i];
    }
    return bytes;
}

bool is_in_filler(const Image& image, Address address) {
    constexpr u32 shortest_run = 16;
    constexpr u8 int3 = 0xcc, nop = 0x90;
    const auto own = image.bytes_at(address);
    if (own.empty() || (own[0] != 0 && own[0] != int3 && own[0] != nop)) return false;
    const auto is_same = [&](Address place) {
        return !image.bytes_at(place).empty() && image.bytes_at(place)[0] == own[0];
    };
    u32 before = 0, after = 1;
    while (before < shortest_run && is_same(address - before - 1)) ++before;
    while (after < shortest_run && is_same(address + after)) ++after;
    return before + after >= shortest_run;
}

std::vector<ByteRange> baked_bytes(const Program& program) {
    std::vector<Address> bytes;
    for (const auto& [address, site] : program.sites) {
        if (site.instruction && address < import_area && !site.patched_opcode)
            std::ranges::copy(fixed_bytes(site), std::back_inserter(bytes));
    }
    std::ranges::sort(bytes); // instructions can overlap

    std::vector<ByteRange> ranges;
    for (const Address byte : bytes) {
        if (ranges.empty() || ranges.back().end < byte) ranges.push_back({byte, byte});
        ranges.back().end = byte + 1;
    }
    return ranges;
}

} // namespace podlift::lifter
