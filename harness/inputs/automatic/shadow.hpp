#pragma once

#include <vector>

#include "harness/engines/address_table.hpp"
#include "harness/engines/operands.hpp"
#include "harness/inputs/automatic/taint.hpp"

// The taint of each register and byte during one run.
namespace podlift::harness::automatic {

class ShadowRegisters {
public:
    static constexpr RegisterPart all_of(unsigned number) { return {number, 0, ~0U}; }

    Taint read(const RegisterPart& part) const;
    void write(const RegisterPart& part, const Taint& taint);

private:
    struct Register {
        Taint whole;
        bool is_split = false; // the two low bytes have their own
        Taint low, high;
    };

    std::array<Register, 8> registers_;
};

class ShadowMemory {
public:
    void clear();

    // Whether this run has neither read nor written the byte, so that it can still be given any value.
    bool is_untouched(Address address) { return cell(address).run != run_; }

    // The bytes must have been touched.
    Taint read(Address address, u32 size);
    void write(Address address, u32 size, const Taint& taint);

private:
    struct Cell {
        u32 run = 0;
        u32 taint : 28 = 0; // in `taints_`
        u32 offset : 2 = 0; // of this byte in the value that was stored
        u32 last : 2 = 0;   // that value's last offset
    };
    using Page = std::array<Cell, page_size>;

    Cell& cell(Address address) {
        return pages_.find_or_make(address / page_size, [] { return Page(); })[address % page_size];
    }

    AddressTable<Page> pages_;
    std::vector<Taint> taints_;
    u32 run_ = 0;
};

} // namespace podlift::harness::automatic
