#include "lifter/flow/target_evaluator.hpp"

#include <algorithm>

#include "lifter/flow/slicer.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 max_reach_without_bound = 0x10000;

class PathView : public CodeView {
public:
    explicit PathView(const std::vector<const Operation*>& path) : path_(path) {}

    std::vector<const Operation*> predecessors(const Operation& instruction) const override {
        const auto place = std::ranges::find(path_, &instruction);
        if (path_.end() - place < 2) return {};
        return {place[1]};
    }

private:
    const std::vector<const Operation*>& path_;
};

// The first formula that has an index, if there is one.
std::optional<Formula> formula_along(const Image& image, const std::vector<const Operation*>& path) {
    for (const Formula& formula : target_formulas(image, PathView(path), *path[0])) {
        if (Formula whole = with_got_if_needed(image, formula); !whole.indexes().empty()) return whole;
    }
    return std::nullopt;
}

TargetSample sample_with(const Image& image, const std::optional<Formula>& formula, u32 value) {
    if (!formula) return {};
    IndexValues values;
    for (const Index& index : formula->indexes()) values[index.number] = value;
    return formula->sample(image, values);
}

} // namespace

TargetSample sample_target(const Image& image, const std::vector<const Operation*>& path, u32 index) {
    return sample_with(image, formula_along(image, path), index);
}

void walk_table(const Image& image, const std::vector<const Operation*>& path, const TargetSample& first,
                const std::function<bool(const TargetSample&)>& take) {
    const auto formula = formula_along(image, path);
    const bool is_bounded = first.index == IndexKind::compared;
    const u32 step = is_bounded ? 1 : index_step(first, sample_with(image, formula, 1));
    for (u32 index = 0; index <= first.last_index && index / step < max_table_entries; index += step) {
        // Hand-written tables often leave out entry 0.
        if (!take(sample_with(image, formula, index)) && index != 0 && !is_bounded) break;
    }
}

u32 index_step(const TargetSample& first, const TargetSample& second) {
    const u32 stride = first.slot && second.slot ? *second.slot - *first.slot : 0;
    return stride != 0 && stride < first.slot_size ? first.slot_size / stride : 1;
}

bool is_within_reach(Address jump, Address target) {
    return std::min(target - jump, jump - target) < max_reach_without_bound;
}

Formula with_got_if_needed(const Image& image, const Formula& formula) {
    const TargetSample first = formula.sample(image);
    const Address place = formula.is_load() ? first.slot.value_or(0) : first.target.value_or(0);
    // A table that is counted from 1 may be the first thing in its segment.
    const bool is_mapped = !image.bytes_at(place).empty() || !image.bytes_at(place + 4).empty();
    if (!image.got || is_mapped) return formula;
    const Formula relative = formula.with_base(*image.got);
    return relative.indexes().empty() ? formula : relative;
}

} // namespace podlift::lifter
