#pragma once

#include <cstdint>

namespace podlift::x87 {

// A register's 80 bits, whatever they encode.
struct Float80 {
    std::uint64_t significand = 0;
    std::uint16_t sign_exponent = 0;

    friend bool operator==(const Float80&, const Float80&) = default;
};

// The other formats in memory, as bit patterns: a host float would lose signalling NaNs. Integers are std::intN_t.
struct Float32 {
    std::uint32_t bits = 0;
};
struct Float64 {
    std::uint64_t bits = 0;
};
struct Bcd {
    std::uint64_t low = 0;
    std::uint16_t high = 0;
};

// The FPU as a program can see it, less the last-instruction pointers.
struct State {
    std::uint16_t control = 0x37f;
    std::uint16_t status = 0;
    std::uint8_t occupied = 0; // bit n is set unless physical register n is tagged empty
    Float80 registers[8]{};    // by physical number

    unsigned top() const { return status >> 11 & 7; }
    unsigned physical(unsigned i) const { return (top() + i) & 7; }
    bool is_empty(unsigned i) const { return (occupied >> physical(i) & 1) == 0; }
    Float80& st(unsigned i) { return registers[physical(i)]; }
    const Float80& st(unsigned i) const { return registers[physical(i)]; }

    friend bool operator==(const State&, const State&) = default;
};

// Thrown by the instruction that raises an exception which the control word does not mask.
struct UnmaskedException {
    std::uint16_t flags = 0;
};

} // namespace podlift::x87
