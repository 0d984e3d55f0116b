#pragma once

#include <span>
#include <string>

#include "harness/compare/differences.hpp"

// Values and differences in words.
namespace podlift::harness {

struct Difference {
    std::string what;
    std::string oracle;
    std::string port;
};

// A row for each place, with adjacent bytes joined, and no more rows than fit on a screen.
std::vector<Difference> describe(std::span<const Place> places, const Side& oracle, const Side& port);

std::string hex(u64 value);
std::string bytes_text(std::span<const u8> bytes);
std::string flag_name(u32 mask);
std::string float_text(const x87::Float80& value);
std::string x87_register_text(const x87::State& fpu, unsigned physical);
std::string outcome_text(const Outcome& outcome, Address eip);

} // namespace podlift::harness
