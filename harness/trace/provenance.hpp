#pragma once

#include <algorithm>
#include <array>
#include <map>

#include "harness/trace/event.hpp"

namespace podlift::harness {

// Says for each cell where its value came from. A label that is false stands for none, which all cells have at first.
template <class Label>
class Provenance {
public:
    bool empty() const { return labelled_.empty() && labelled_bytes_ == 0; }
    const CpuCells& labelled_cells() const { return labelled_; }

    Label of(Cell cell) const {
        if (cell.kind != Cell::Kind::memory) return cpu_[static_cast<std::size_t>(cell.kind)][cell.index];
        const auto page = pages_.find(cell.index / page_size);
        return page == pages_.end() ? Label() : page->second[cell.index % page_size];
    }

    void set(Cell cell, const Label& label) {
        if (cell.kind != Cell::Kind::memory) {
            cpu_[static_cast<std::size_t>(cell.kind)][cell.index] = label;
            label ? labelled_.insert(cell) : labelled_.erase(cell);
        } else if (const bool had_one = static_cast<bool>(of(cell)); label || had_one) {
            pages_[cell.index / page_size][cell.index % page_size] = label;
            labelled_bytes_ += static_cast<int>(static_cast<bool>(label)) - static_cast<int>(had_one);
        }
    }

    // Gives the label to these cells, and to the memory that the event has written.
    void set_results(const Event& event, const CpuCells& written, const Label& label) {
        written.for_each([&](Cell cell) { set(cell, label); });
        for (const MemoryAccess& access : event.accesses) {
            for (u32 i = 0; access.written && !event.has_faulted && i < access.size; ++i)
                set({Cell::Kind::memory, access.address + i}, label);
        }
    }

    void for_each_in_memory(const auto& visit) const {
        for (const auto& [number, page] : pages_) std::ranges::for_each(page, visit);
    }

private:
    CpuCells labelled_;
    std::ptrdiff_t labelled_bytes_ = 0;
    std::array<std::array<Label, 32>, Cell::cpu_kinds> cpu_{};
    std::map<u32, std::array<Label, page_size>> pages_;
};

} // namespace podlift::harness
