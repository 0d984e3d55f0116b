#include "lifter/flow/indirect.hpp"

#include <algorithm>
#include <cstdlib>

#include "lifter/flow/slicer.hpp"
#include "lifter/flow/unrolled_run.hpp"

namespace podlift::lifter {
namespace {

// A mask of a whole byte says how wide the index is, and not how many targets there are.
constexpr u32 smallest_width_mask = 0xff;
constexpr u32 longest_stride = 0x1000;
// How many strides from a run the target for index 0 may be, if the index never is so small.
constexpr u32 near_strides = 2, far_strides = 64;

// Finds the targets of a formula that reads no table: base + index * stride.
class ComputedTargets {
public:
    ComputedTargets(const Image& image, const KnownCode& known, const Operation& transfer, const Formula& formula)
        : image_(image),
          known_(known),
          transfer_(transfer),
          formula_(formula),
          base_(formula.sample(image).target.value_or(0)),
          step_(formula.stride(image)),
          stride_(static_cast<u32>(std::llabs(step_))) {}

    void add_to(IndirectTargets& found) {
        const bool is_limited = std::ranges::all_of(formula_.indexes(), [](const Index& index) {
            return index.kind == IndexKind::compared || index.last < smallest_width_mask;
        });
        const auto choices = is_limited ? all_index_values(formula_) : std::nullopt;
        found.is_complete &= choices ? take_choices(*choices) : take_run();
        found.targets.insert(targets_.begin(), targets_.end());
        found.in_runs.insert(targets_.begin(), targets_.end());
    }

private:
    bool has_stride() const { return stride_ != 0 && stride_ <= longest_stride; }

    bool can_be_target(Address address) const {
        const ByteRange field = transfer_.direct_target() ? immediate_bytes(transfer_) : ByteRange{};
        const auto distance = static_cast<int>(address - transfer_.next());
        const bool is_in_reach = field.size() != 1 || (distance >= -128 && distance <= 127);
        return is_in_reach && is_code(image_, address) && !known_.is_inside_instruction(address);
    }

    std::optional<UnrolledRun> run_at(Address anchor) const {
        if (!has_stride() || !image_.in_code_section(anchor) || known_.is_inside_instruction(anchor))
            return std::nullopt;
        auto run = find_run(image_, anchor, stride_);
        // Repeated bytes also repeat when they are read from the middle of an instruction.
        const auto is_misread = [&](Address start) { return known_.is_inside_instruction(start); };
        return run && std::ranges::any_of(run->starts, is_misread) ? std::nullopt : run;
    }

    // A limit may be looser than the run is long. Returns whether every choice is accounted for.
    bool take_choices(const std::vector<IndexValues>& choices) {
        std::set<Address> candidates;
        for (const IndexValues& values : choices) candidates.insert(formula_.sample(image_, values).target.value_or(0));
        const auto run = run_at(base_);
        if (!run || !run->runs_on || run->repetitions < 3) {
            for (const Address target : candidates) {
                if (can_be_target(target)) targets_.insert(target);
            }
            return targets_.size() == candidates.size();
        }
        const Address first = *run->starts.begin(), end = *run->starts.rbegin();
        const std::set<Address> after = straight_line(image_, end, *candidates.rbegin() + 1);
        bool is_complete = true;
        for (const Address target : candidates) {
            const bool leads_in = target < first && straight_line(image_, target, first + 1).contains(first);
            if ((run->starts.contains(target) || after.contains(target) || leads_in) && can_be_target(target)) {
                targets_.insert(target);
            } else if (target < first || target > end) {
                is_complete = false;
            }
        }
        return is_complete;
    }

    // Returns whether the run accounts for the targets.
    bool take_run() {
        if (!has_stride()) return false;
        // A displacement of which nothing is known still has the target that it was assembled with.
        if (const auto direct = transfer_.direct_target(); direct && stride_ == 1) {
            if (const auto run = run_at(*direct)) take(*run);
        }
        for (u32 distance = 0; distance <= far_strides; ++distance) {
            const bool is_near = distance <= near_strides;
            if (!is_near && stride_ == 1) break;
            for (const Address anchor : {base_ + distance * step_, base_ - distance * step_}) {
                const auto run = run_at(anchor);
                if (!run || run->repetitions < (is_near ? 2 : 4)) continue;
                take(*run);
                take_line_from(base_, *run->starts.begin());
                // An index that counts single bytes shows nothing of how it was computed.
                const bool fits = stride_ > 1 || (run->period == 1 && run->repetitions >= 3);
                return is_near && fits && run->runs_on;
            }
        }
        // The steps may be of one length and yet unlike.
        if (stride_ > 1 && step_ > 0 && steps_from(base_).size() >= 3) targets_.merge(steps_from(base_));
        return false;
    }

    void take(const UnrolledRun& run) {
        for (const Address start : run.starts) {
            if (is_on_stride(start) && can_be_target(start)) targets_.insert(start);
        }
        // The last repetitions may be unlike the others.
        if (run.runs_on && stride_ > 1) targets_.merge(steps_from(*run.starts.rbegin()));
    }

    // The first repetition may be unlike the others.
    void take_line_from(Address first, Address run_start) {
        const std::set<Address> line = straight_line(image_, first, run_start + 1);
        if (!line.contains(run_start) || known_.is_inside_instruction(first)) return;
        for (const Address start : line) {
            if (is_on_stride(start) && can_be_target(start)) targets_.insert(start);
        }
    }

    // The places on the stride from `first` on, as long as straight code has an instruction at each.
    std::set<Address> steps_from(Address first) const {
        const std::set<Address> line = straight_line(image_, first, first + far_strides * stride_);
        std::set<Address> steps;
        Address step = first;
        while (!is_on_stride(step)) ++step;
        for (; line.contains(step) && can_be_target(step); step += stride_) steps.insert(step);
        return steps;
    }

    bool is_on_stride(Address address) const {
        return (address > base_ ? address - base_ : base_ - address) % stride_ == 0;
    }

    const Image& image_;
    const KnownCode& known_;
    const Operation& transfer_;
    const Formula& formula_;
    Address base_;
    int step_;
    u32 stride_;
    std::set<Address> targets_;
};

} // namespace

IndirectTargets find_indirect_targets(const Image& image, const KnownCode& known, const Operation& transfer) {
    IndirectTargets found;
    std::set<Address> pointers;
    for (const Formula& seen : target_formulas(image, known, transfer)) {
        const Formula formula = with_got_if_needed(image, seen);
        if (formula.is_return_address() && transfer.flow() != Flow::call) {
            found.may_return = true;
        } else if (const auto target = formula.value()) {
            if (is_code(image, *target)) (formula.is_pointer() ? pointers : found.targets).insert(*target);
            // Code tests a pointer that may be null before it uses it.
            found.is_complete &= is_code(image, *target) || *target == 0;
        } else if (formula.has_load()) {
            add_table_targets(image, known, transfer, formula, found);
            // With a guess for its base, any array of pointers could pass for a table.
            if (formula.is_load() && formula.indexes().size() != seen.indexes().size()) found.is_complete = false;
        } else {
            ComputedTargets(image, known, transfer, formula).add_to(found);
            // Position-independent code makes a label's address from the GOT's. The site stays open, since it is a
            // guess.
            const auto label =
                image.got && formula.stride(image) == 1 ? formula.with_base(*image.got).value() : std::nullopt;
            if (label && label != image.got && image.in_code_section(*label) && !known.is_inside_instruction(*label))
                found.targets.insert(*label);
        }
    }
    for (const Address target : pointers) {
        if (found.targets.insert(target).second) found.pointed_to.insert(target);
    }
    if (found.targets.empty() && !found.may_return && transfer.flow() != Flow::ret) found.is_complete = false;
    return found;
}

} // namespace podlift::lifter
