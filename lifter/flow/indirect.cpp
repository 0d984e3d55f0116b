#include "lifter/flow/indirect.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 max_table_entries = 4096;
constexpr u32 max_reach_without_bound = 0x10000;

bool is_code(const Image& image, Address address) {
    return image.in_code_section(address) || image.import_at(address) != nullptr;
}

bool overlaps_known_code(const Program& known, Address slot) {
    auto after = known.sites.lower_bound(slot + 4);
    if (after == known.sites.begin()) return false;
    const Site& site = (--after)->second;
    return site.instruction && site.instruction->next() > slot;
}

// A table with no bound in the code ends where its entries stop looking like labels of this routine.
bool looks_like_entry(const Program& known, const Instruction& transfer, const TargetSample& sample,
                      const std::set<Address>& targets) {
    if (!sample.slot || overlaps_known_code(known, *sample.slot)) return false;
    const auto target_in_slot = targets.lower_bound(*sample.slot);
    if (target_in_slot != targets.end() && *target_in_slot < *sample.slot + 4) return false;
    return transfer.flow() == Flow::call || is_within_reach(transfer.address, *sample.target);
}

} // namespace

bool is_within_reach(Address jump, Address target) {
    return std::min(target - jump, jump - target) < max_reach_without_bound;
}

void walk_table(const Image& image, const std::vector<const Instruction*>& path, const TargetSample& first,
                const std::function<bool(const TargetSample&)>& take) {
    // An index that was scaled beforehand moves the slot by less than an entry.
    const TargetSample second = sample_target(image, path, 1);
    const bool is_bounded = first.index == IndexKind::compared;
    const u32 stride = first.slot && second.slot ? *second.slot - *first.slot : 0;
    const u32 step = !is_bounded && (stride == 1 || stride == 2) ? 4 / stride : 1;
    for (u32 index = 0; index <= first.last_index && index / step < max_table_entries; index += step) {
        // Hand-written tables often leave out entry 0.
        if (!take(sample_target(image, path, index)) && index != 0 && !is_bounded) break;
    }
}

IndirectTargets find_indirect_targets(const Image& image, const Program& known,
                                      const std::vector<const Instruction*>& path) {
    IndirectTargets found;
    const TargetSample first = sample_target(image, path, 0);
    if (first.index == IndexKind::none) {
        if (first.target && is_code(image, *first.target)) found.targets = {*first.target};
        found.through_pointer = first.slot.has_value();
        return found;
    }
    walk_table(image, path, first, [&](const TargetSample& sample) {
        const bool valid = sample.target && is_code(image, *sample.target) &&
                           (first.index == IndexKind::compared || (first.index == IndexKind::masked && !sample.slot) ||
                            looks_like_entry(known, *path[0], sample, found.targets));
        if (!valid) return false;
        if (found.targets.empty() && sample.slot) found.tables.insert(*sample.slot);
        found.targets.insert(*sample.target);
        return true;
    });
    return found;
}

} // namespace podlift::lifter
