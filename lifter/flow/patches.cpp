#include "lifter/flow/patches.hpp"

#include <algorithm>

#include "lifter/flow/code_scan.hpp"

namespace podlift::lifter {
namespace {

bool is_lifted(const Program& program, Address address) {
    auto after = program.sites.upper_bound(address);
    if (after == program.sites.begin()) return false;
    const Site& site = (--after)->second;
    return site.instruction && address < site.instruction->next();
}

// The size of the store whose displacement is the dword at `place`, or 0.
u32 store_through(const Image& image, Address place) {
    u32 size = 0;
    for (u32 head = 1; head <= 4; ++head) {
        const auto instruction = decode(image.bytes_at(place - head), 0);
        if (!instruction || instruction->info.raw.disp.offset != head || instruction->info.raw.disp.size != 32)
            continue;
        for (const ZydisDecodedOperand& operand : instruction->visible()) {
            const bool written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
            if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && written) size = operand.size / 8;
        }
    }
    return size;
}

// The writer may be a set-up routine that is not lifted, so this looks at every byte of the code sections.
void add_direct_stores(const Program& program, const Image& image, std::set<Address>& patched) {
    for_each_dword_of_code(image, [&](Address place, Address target) {
        if (!is_lifted(program, target)) return;
        for (u32 i = store_through(image, place); i > 0; --i) patched.insert(target + i - 1);
    });
}

} // namespace

ByteRange immediate_bytes(const Instruction& instruction) {
    const auto& immediates = instruction.info.raw.imm;
    if (immediates[0].size == 0 || (instruction.is_far() && instruction.flow() != Flow::ret)) return {};
    const Address begin = instruction.address + immediates[0].offset;
    return {begin, begin + (immediates[0].size + immediates[1].size) / 8};
}

ByteRange displacement_bytes(const Instruction& instruction) {
    const Address begin = instruction.address + instruction.info.raw.disp.offset;
    return {begin, begin + instruction.info.raw.disp.size / 8};
}

void mark_patched_operands(Program& program, const Image& image, const CodeHints& hints) {
    std::set<Address> patched = hints.patched;
    add_direct_stores(program, image, patched);
    const auto is_hit = [&](ByteRange range) {
        const auto first = patched.lower_bound(range.begin);
        return first != patched.end() && range.contains(*first);
    };
    for (auto& [address, site] : program.sites) {
        if (!site.instruction) continue;
        site.patched_immediate = is_hit(immediate_bytes(*site.instruction));
        site.patched_displacement = is_hit(displacement_bytes(*site.instruction));
    }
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
