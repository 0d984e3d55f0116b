#include "lifter/flow/indirect.hpp"

#include <algorithm>

#include "lifter/flow/image_memory.hpp"
#include "lifter/flow/unrolled_run.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 longest_gap = 8; // of null entries in a table without a bound

class TableReader {
public:
    TableReader(const Image& image, const KnownCode& known, const Operation& transfer, const Formula& formula)
        : image_(image), known_(known), transfer_(transfer), formula_(formula) {}

    void add_to(IndirectTargets& found) {
        const std::vector<Index> indexes = formula_.indexes();
        const bool is_bounded = std::ranges::count(indexes, IndexKind::compared, &Index::kind) == std::ssize(indexes);
        const auto choices = is_bounded || indexes.size() > 1 ? all_index_values(formula_) : std::nullopt;
        if (choices) {
            read_all(*choices);
        } else {
            for (const Index& index : indexes) scan(index);
            // A scan along each index leaves out the inside of a table with rows.
            if (indexes.size() > 1) is_complete_ = false;
        }
        if (!slots_.empty()) found.tables.insert(*slots_.begin());
        // One target does not show that this is a table: it may be an array of variables that all start alike.
        if (targets_.size() == 1 && !indexes.empty() && (!choices || is_variable_data(image_, *slots_.begin())))
            is_complete_ = false;
        // The program may fill in the null entries of a table of callbacks.
        if (has_gap_ && transfer_.flow() == Flow::call) is_complete_ = false;
        add_stored_entries();
        found.targets.insert(targets_.begin(), targets_.end());
        found.is_complete &= is_complete_ && !targets_.empty();
    }

private:
    static ByteRange bytes_of_entry(const TargetSample& sample) {
        return ByteRange::at(*sample.slot, sample.slot_size);
    }

    bool gives_code(const TargetSample& sample) const { return sample.target && is_code(image_, *sample.target); }

    bool is_null(const TargetSample& sample) const {
        return sample.slot && image_.read(*sample.slot, sample.slot_size) == Bytes(sample.slot_size);
    }

    void take(const TargetSample& sample) {
        targets_.insert(*sample.target);
        slots_.insert(*sample.slot);
    }

    void read_all(const std::vector<IndexValues>& choices) {
        const auto first = formula_.sample(image_).slot;
        for (const IndexValues& values : choices) {
            const TargetSample sample = formula_.sample(image_, values);
            // An index that was scaled beforehand moves the slot by less than an entry.
            if (!first || !sample.slot || (*sample.slot - *first) % sample.slot_size != 0) continue;
            passed_.insert(*sample.slot);
            if (gives_code(sample)) {
                take(sample);
            } else if (is_null(sample)) {
                has_gap_ |= is_variable_data(image_, *sample.slot);
            }
        }
    }

    // A table with no bound in the code ends where its entries stop looking like labels of this routine.
    bool looks_like_entry(const TargetSample& sample) const {
        if (!gives_code(sample) || known_.overlaps_instruction(bytes_of_entry(sample))) return false;
        const auto target_in_slot = targets_.lower_bound(*sample.slot);
        if (target_in_slot != targets_.end() && bytes_of_entry(sample).contains(*target_in_slot)) return false;
        if (!formula_.is_load() && known_.is_inside_instruction(*sample.target)) return false;
        return transfer_.flow() == Flow::call || is_within_reach(transfer_.address, *sample.target);
    }

    void scan(const Index& index) {
        const auto sample_at = [&](u32 value) { return formula_.sample(image_, {{index.number, value}}); };
        const TargetSample first = sample_at(0);
        if (!first.slot) return;
        const u32 step = index_step(first, sample_at(1));
        const bool is_open = index.kind == IndexKind::open, is_variable = is_variable_data(image_, *first.slot);
        // Any byte or word looks like a distance.
        if (is_open && first.slot_size < 4) is_complete_ = false;

        u32 gap = 0, value = 0;
        for (; value <= index.last && value / step < max_table_entries; value += step) {
            const TargetSample sample = sample_at(value);
            if (is_open && !targets_.empty() && is_past_end(sample, gap)) break;
            // Two distances of 0 among variables are more variables.
            const bool holds_distances = !formula_.is_load();
            if (is_open && is_variable && holds_distances && is_null(sample) && is_null(sample_at(value + step))) break;
            if (looks_like_entry(sample)) {
                take(sample);
                has_gap_ |= gap > 0 && is_variable;
                gap = 0;
            } else if (value != 0 && (!is_null(sample) || ++gap > longest_gap)) {
                break; // hand-written tables often leave out entry 0
            }
            if (!is_open || gap == 0) passed_.insert(*sample.slot);
        }
        has_gap_ |= !is_open && gap > 0 && is_variable;
        if (value <= index.last && value / step >= max_table_entries) is_complete_ = false;

        const bool ends_at_first = targets_.empty() && transfer_.flow() != Flow::call && !is_null(first);
        if (is_open && formula_.is_load() && (ends_at_first || looks_like_entry(first))) scan_below(index, step);
    }

    // Whether something else starts at this slot of a table without a bound, after `gap` null entries.
    bool is_past_end(const TargetSample& sample, u32 gap) const {
        if (!sample.slot) return true;
        if (!formula_.is_load() || gap > 0 || is_null(sample)) return starts_variable(*sample.slot);
        // A list of the places to patch often follows a routine's table.
        if (transfer_.flow() != Flow::call && sample.target && splits_instruction(*sample.target)) return true;
        // It may be another routine's table, which has a name and whose users are nearer to this target.
        const std::vector<Address> users = known_.places_that_mention(*sample.slot);
        if (users.empty() || !sample.target || transfer_.flow() == Flow::call || !has_symbol(*sample.slot))
            return false;
        const auto distance = [&](Address place) { return std::min(place - *sample.target, *sample.target - place); };
        const Address nearest_own = std::ranges::min(targets_, {}, distance);
        return std::ranges::all_of(users, [&](Address user) {
            return distance(user) < distance(nearest_own) && distance(user) < distance(transfer_.address);
        });
    }

    // Whether the address is inside an instruction that is known, or that an earlier entry leads to.
    bool splits_instruction(Address address) const {
        if (known_.is_inside_instruction(address)) return true;
        const auto after = targets_.upper_bound(address);
        if (after == targets_.begin()) return false;
        const std::set<Address> line = straight_line(image_, *std::prev(after), address + 1);
        if (line.empty() || line.contains(address)) return false;
        return decode(image_.bytes_at(*line.rbegin()), *line.rbegin())->next() > address;
    }

    // A signed index reaches entries before the one that the code names.
    void scan_below(const Index& index, u32 step) {
        std::vector<TargetSample> entries;
        for (u32 count = 1; count < max_table_entries; ++count) {
            const TargetSample sample = formula_.sample(image_, {{index.number, 0 - count * step}});
            if (!sample.slot) break;
            const bool is_entry = looks_like_entry(sample);
            // Entries that have a name of their own are another table, unless this one would have none.
            if (!targets_.empty() && (is_entry || is_null(sample)) && starts_variable(*sample.slot)) return;
            if (!is_entry) break;
            entries.push_back(sample);
        }
        for (const TargetSample& sample : entries) take(sample);
    }

    bool has_symbol(Address slot) const { return std::ranges::count(image_.symbols, slot, &Symbol::address) != 0; }

    bool starts_variable(Address slot) const { return !known_.places_that_mention(slot).empty() || has_symbol(slot); }

    void add_stored_entries() {
        for (const Address slot : passed_) {
            // A jump's table that is counted from 1, or has a loose bound, seems to take in the variables next to it.
            const bool is_inside = transfer_.flow() == Flow::call ||
                                   (!slots_.empty() && slot >= *slots_.begin() && slot <= *slots_.rbegin());
            for (const DirectStore& store : known_.stores_into({slot, slot + 1})) {
                const Operand& source = store.instruction.visible().back();
                const auto value = source.is_immediate() ? source.value : 0;
                const bool stores_target = formula_.is_load() && is_code(image_, value);
                if (stores_target) targets_.insert(value);
                if (stores_target || is_inside || store.is_indexed) is_complete_ = false;
            }
        }
        add_entries_stored_from_outside();
    }

    // A store such as `mov [table + eax * 4 - 4], target` has its displacement next to the table that it writes.
    void add_entries_stored_from_outside() {
        constexpr u32 reach = 256, reach_of_any_value = 8;
        if (slots_.empty() || !formula_.is_load()) return;
        const Address first = *slots_.begin(), end = *slots_.rbegin() + 4;
        for (const DirectStore& store : known_.stores_into({first - reach, end + reach})) {
            if (!store.is_indexed || store.bytes.size() != 4) continue;
            const Operand& source = store.instruction.visible().back();
            const bool stores_target = source.is_immediate() && is_code(image_, source.value);
            const bool is_next_to_it = store.bytes.begin >= first - reach_of_any_value && store.bytes.begin < first;
            if (stores_target && is_within_reach(transfer_.address, source.value)) targets_.insert(source.value);
            if (stores_target || (is_next_to_it && !source.is_immediate())) is_complete_ = false;
        }
    }

    const Image& image_;
    const KnownCode& known_;
    const Operation& transfer_;
    const Formula& formula_;
    std::set<Address> targets_, slots_;
    std::set<Address> passed_; // the slots, with the unused ones among them
    bool has_gap_ = false;     // of null entries that the program could write to
    bool is_complete_ = true;
};

} // namespace

bool is_code(const Image& image, Address address) {
    return image.in_code_section(address) || image.import_at(address) != nullptr;
}

std::optional<std::vector<IndexValues>> all_index_values(const Formula& formula) {
    std::vector<IndexValues> choices(1);
    for (const Index& index : formula.indexes()) {
        if (choices.size() * (u64{index.last} + 1) > max_table_entries) return std::nullopt;
        std::vector<IndexValues> longer;
        for (IndexValues& values : choices) {
            for (u32 value = 0; value <= index.last; ++value) {
                values[index.number] = value;
                longer.push_back(values);
            }
        }
        choices = std::move(longer);
    }
    return choices;
}

void add_table_targets(const Image& image, const KnownCode& known, const Operation& transfer, const Formula& formula,
                       IndirectTargets& found) {
    TableReader(image, known, transfer, formula).add_to(found);
}

} // namespace podlift::lifter
