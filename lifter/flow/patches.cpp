#include "lifter/flow/patches.hpp"

#include <algorithm>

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

std::vector<ByteRange> baked_bytes(const Program& program) {
    std::vector<Address> bytes;
    for (const auto& [address, site] : program.sites) {
        if (!site.instruction || address >= import_area) continue;
        const ByteRange immediate = site.patched_immediate ? immediate_bytes(*site.instruction) : ByteRange{};
        const ByteRange displacement = site.patched_displacement ? displacement_bytes(*site.instruction) : ByteRange{};
        for (Address byte = address; byte != site.instruction->next(); ++byte) {
            if (!immediate.contains(byte) && !displacement.contains(byte)) bytes.push_back(byte);
        }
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
