#pragma once

#include <optional>
#include <set>
#include <vector>

#include "lifter/flow/program.hpp"

// These functions tell which code names which addresses of the image.
namespace podlift::lifter {

// Globals are found by the displacements of memory operands, so a table counts at its start.
struct Globals {
    std::set<Address> read, written;
};

Globals globals_of(const Image& image, const Program& program, const std::set<Address>& instructions);

// An instruction that stores to an address, or puts it into a register or on the stack.
struct Writer {
    Address instruction = 0;
    bool stores = false;
    std::optional<Address> routine; // the nearest entry before it that is listed or called, and reaches it
};

// Looks through all code, lifted or not, for those of an address from `first` to `last`. Stores come first.
std::vector<Writer> find_writers(const Image& image, const std::set<Address>& listed, Address first, Address last);

} // namespace podlift::lifter
