#pragma once

#include <array>
#include <bit>
#include <optional>

#include "harness/engines/place.hpp"

namespace podlift::harness {

// The smallest piece of a machine's state whose value is followed by itself.
struct Cell {
    enum class Kind { register_byte, flag, x87_register, x87_tag, x87_status, x87_control, segment, memory };
    static constexpr std::size_t cpu_kinds = static_cast<std::size_t>(Kind::memory);

    Kind kind = Kind::memory;
    // A bit of RegisterBytes, of EFLAGS or of the status word, a physical x87 register, a Segment, or an address.
    u32 index = 0;

    Cell operator+(u32 offset) const { return {kind, index + offset}; }
};

// A set of cells outside memory.
class CpuCells {
public:
    // The cells of one kind, as a mask of their indices.
    u32& operator[](Cell::Kind kind) { return masks_[static_cast<std::size_t>(kind)]; }
    u32 operator[](Cell::Kind kind) const { return masks_[static_cast<std::size_t>(kind)]; }

    bool empty() const { return *this == CpuCells(); }
    bool contains(Cell cell) const { return ((*this)[cell.kind] >> cell.index & 1) != 0; }
    void insert(Cell cell) { (*this)[cell.kind] |= 1U << cell.index; }
    void erase(Cell cell) { (*this)[cell.kind] &= ~(1U << cell.index); }

    CpuCells operator|(CpuCells other) const {
        for (std::size_t i = 0; i < masks_.size(); ++i) other.masks_[i] |= masks_[i];
        return other;
    }
    CpuCells operator&(CpuCells other) const {
        for (std::size_t i = 0; i < masks_.size(); ++i) other.masks_[i] &= masks_[i];
        return other;
    }
    CpuCells without(CpuCells other) const {
        for (std::size_t i = 0; i < masks_.size(); ++i) other.masks_[i] = masks_[i] & ~other.masks_[i];
        return other;
    }
    bool operator==(const CpuCells&) const = default;

    void for_each(const auto& visit) const {
        for (std::size_t kind = 0; kind < masks_.size(); ++kind) {
            for (u32 rest = masks_[kind]; rest != 0; rest &= rest - 1)
                visit(Cell{static_cast<Cell::Kind>(kind), static_cast<u32>(std::countr_zero(rest))});
        }
    }

    std::optional<Cell> first() const {
        std::optional<Cell> found;
        for_each([&](Cell cell) { found = found.value_or(cell); });
        return found;
    }

private:
    std::array<u32, Cell::cpu_kinds> masks_{};
};

// It is empty for memory, and for a place that is no part of the state.
CpuCells cells_of(Place place);

CpuCells cells_that_differ(const Cpu& a, const Cpu& b);

} // namespace podlift::harness
