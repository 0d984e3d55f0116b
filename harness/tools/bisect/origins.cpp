#include "harness/tools/bisect/origins.hpp"

#include <utility>
#include <vector>

namespace podlift::harness {

Origin earlier(const Origin& a, const Origin& b) { return !a || (b && b->culprit.step < a->culprit.step) ? b : a; }

Origin Origins::earliest(const CpuCells& cells) const {
    Origin first;
    (cells & labelled_cells()).for_each([&](Cell cell) { first = earlier(first, of(cell)); });
    return first;
}

Origin Origins::earliest(Address address, u32 size) const {
    Origin first;
    for (u32 i = 0; i < size; ++i) first = earlier(first, of({Cell::Kind::memory, address + i}));
    return first;
}

Origin Origins::earliest_in_memory() const {
    Origin first;
    for_each_in_memory([&](const Origin& origin) { first = earlier(first, origin); });
    return first;
}

void Origins::keep_only(const CpuCells& cells) {
    labelled_cells().without(cells).for_each([&](Cell cell) { set(cell, nullptr); });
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
    set_results(event, common ? event.writes : event.writes & labelled_cells(), common);
    for (const auto& [cell, origin] : carried) {
        origin->is_in_doubt = true;
        set(cell, earlier(of(cell), origin));
    }
    if (common) common->is_in_doubt = true;
    return common;
}

} // namespace podlift::harness
