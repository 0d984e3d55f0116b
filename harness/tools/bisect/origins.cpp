#include "harness/tools/bisect/origins.hpp"

#include <utility>
#include <vector>

namespace podlift::harness {

Origin earlier(const Origin& a, const Origin& b) { return !a || (b && b->culprit.step < a->culprit.step) ? b : a; }

Origin Origins::of(Cell cell) const { return cell.kind == Cell::Kind::memory ? earliest(cell.index, 1) : cpu_[cell]; }

Origin Origins::earliest(const CpuCells& cells) const {
    Origin first;
    (cells & known_).for_each([&](Cell cell) { first = earlier(first, cpu_[cell]); });
    return first;
}

Origin Origins::earliest(Address address, u32 size) const {
    Origin first;
    for (auto each = memory_.lower_bound(address); each != memory_.end() && each->first - address < size; ++each)
        first = earlier(first, each->second);
    return first;
}

void Origins::set(Cell cell, const Origin& origin) {
    if (cell.kind != Cell::Kind::memory) {
        cpu_[cell] = origin;
        origin ? known_.insert(cell) : known_.erase(cell);
    } else if (origin) {
        memory_[cell.index] = origin;
    } else {
        memory_.erase(cell.index);
    }
}

void Origins::keep_only(const CpuCells& cells) {
    known_.without(cells).for_each([&](Cell cell) { set(cell, nullptr); });
}

Origin Origins::follow(const Event& event) {
    if (empty()) return nullptr;
    Origin common = earliest(event.operands);
    // An instruction that has been patched reads its own bytes.
    if (const auto& instruction = event.footprint->instruction)
        common = earlier(common, earliest(instruction->address, instruction->next() - instruction->address));
    for (const MemoryAccess& access : event.accesses) {
        if (access.read && event.copies.empty()) common = earlier(common, earliest(access.address, access.size));
    }

    std::vector<std::pair<Cell, Origin>> carried;
    for (const Copy& copy : event.copies) {
        for (u32 i = 0; i < copy.size; ++i) {
            if (Origin origin = of(copy.from + i)) carried.emplace_back(copy.to + i, std::move(origin));
        }
    }
    (common ? event.writes : event.writes & known_).for_each([&](Cell cell) { set(cell, common); });
    for (const MemoryAccess& access : event.accesses) {
        if (!access.written || event.has_faulted) continue;
        for (u32 i = 0; i < access.size; ++i) set({Cell::Kind::memory, access.address + i}, common);
    }
    for (const auto& [cell, origin] : carried) {
        origin->is_in_doubt = true;
        set(cell, earlier(of(cell), origin));
    }
    if (common) common->is_in_doubt = true;
    return common;
}

} // namespace podlift::harness
