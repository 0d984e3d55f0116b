#include "harness/trace/excerpt.hpp"

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/trace/case_footprint.hpp"

namespace podlift::harness {
namespace {

constexpr u64 junk_seed = 0x6a756e6b;

} // namespace

Case Excerpt::take(const Case& start, u64 budget) {
    CaseFootprint footprint = footprint_of(environment_, engine_, start, budget);
    result_ = std::move(footprint.result);
    setup_regions_ = start.setup->regions;
    for (const Address page : footprint.pages) need_page(start, page);

    Case taken = start;
    taken.memory.patches = std::move(footprint.reads);
    const lifter::Image& image = environment_.image;
    for (Patch& patch : footprint.overwritten) {
        // A store into code may change only a part of an instruction that runs later.
        const bool is_kept = overwritten_ == Overwritten::kept || image.in_code_section(patch.address);
        if (!is_kept) fill_junk(junk_seed, patch.address, patch.bytes);
        if (is_kept || !image.bytes_at(patch.address).empty()) taken.memory.patches.push_back(std::move(patch));
    }

    std::erase_if(taken.watches, [&](const Watch& watch) {
        const ByteRange watched = pages_around(watch.address, watch.size).range();
        return footprint.pages.lower_bound(watched.begin) == footprint.pages.lower_bound(watched.end);
    });
    for (const Watch& watch : taken.watches) {
        const ByteRange watched = pages_around(watch.address, watch.size).range();
        for (Address page = watched.begin; page != watched.end; page += page_size) need_page(start, page);
    }
    return taken;
}

void Excerpt::need_page(const Case& start, Address page) {
    const auto holds_it = [&](const Region& region) { return region.range().contains(page); };
    const bool is_there_anyway = std::ranges::any_of(start.setup->regions, holds_it) ||
                                 std::ranges::any_of(start.memory.regions, holds_it) ||
                                 !environment_.image.bytes_at(page).empty() || page == return_address;
    if (!is_there_anyway) pages_.insert(page);
}

// Short gaps are mapped too, since engines are slow with very many regions.
std::shared_ptr<const Layer> Excerpt::setup() const {
    constexpr u32 longest_gap = 0x10000;
    const Space& memory = engine_.memory();
    const auto can_bridge = [&](ByteRange gap) {
        const auto is_own_mapping = [&](const Mapping& mapping) {
            const ByteRange range = ByteRange::at(mapping.address, mapping.size);
            return range.contains(gap.begin - 1) && range.contains(gap.end);
        };
        return gap.size() == 0 || (gap.size() <= longest_gap && std::ranges::any_of(memory.mappings(), is_own_mapping));
    };
    std::vector<Region> runs;
    for (const Address page : pages_) {
        if (runs.empty() || !can_bridge({runs.back().range().end, page})) runs.push_back({page, 0, true, junk_seed});
        runs.back().size = page + page_size - runs.back().address;
    }
    Layer setup{setup_regions_};
    setup.regions.insert(setup.regions.end(), runs.begin(), runs.end());
    return std::make_shared<const Layer>(std::move(setup));
}

} // namespace podlift::harness
