#pragma once

#include <string>
#include <vector>

#include "harness/engines/engine.hpp"
#include "harness/trace/path.hpp"

namespace podlift::harness {

// Something that two engines can disagree on.
struct Place {
    enum class Kind {
        outcome,
        eip,
        general,
        flag,
        segment,
        x87_control,
        x87_status,
        x87_tags,
        x87_register,
        call,
        memory
    };
    Kind kind = Kind::outcome;
    u32 index = 0; // a register's number, physical for the x87; a flag's mask; a call's position; a byte's address

    auto operator<=>(const Place&) const = default;
};

// Whether what popped x87 registers still hold is part of the promise. The fast model does not keep it.
enum class PoppedRegisters { compared, ignored };

struct Side {
    const Result& result;
    const Space& memory;
};

// These add the places that differ to `found`.
void find_register_differences(const Cpu& a, const Cpu& b, std::vector<Place>& found);
void find_flag_differences(const Cpu& a, const Cpu& b, u32 undefined, std::vector<Place>& found);
void find_x87_differences(const x87::State& a, const x87::State& b, PoppedRegisters popped, std::vector<Place>& found);

bool bytes_differ(const Space& oracle, const Space& port, Address address, const Undefined& undefined);

// All that differs at the end of a call, but no more than `byte_limit` bytes of memory, the lowest first.
// Flags and the x87 are compared only after a return.
std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    PoppedRegisters popped, std::size_t byte_limit);

} // namespace podlift::harness
