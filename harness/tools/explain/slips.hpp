#pragma once

#include "harness/faults/fault.hpp"

namespace podlift::harness {

// A mistake that a porter might make, as a change to the original. It has tampers or patches.
struct Slip {
    const char* kind = nullptr;
    std::string what;
    std::vector<Address> addresses;
    std::vector<Tamper> tampers; // for the traced port
    std::vector<Patch> patches;  // of code or constants, for an emulator
};

// `memory` is that of the failing case at its start. Each slip is also made in all instructions that are alike.
std::vector<Slip> slips_in(const Subject& subject, const std::set<Address>& instructions, const Space& memory,
                           u16 control_word);

// These add the slips of one family.
void add_constant_slips(const lifter::Site& site, const Space& memory, std::vector<Slip>& slips);
void add_reciprocal_slips(const lifter::Operation& instruction, std::vector<Slip>& slips);
void add_x87_slips(const std::vector<const lifter::Operation*>& instructions, std::vector<Slip>& slips);

} // namespace podlift::harness
