#pragma once

#include <span>
#include <string>

#include "harness/compare/differences.hpp"
#include "harness/engines/state_text.hpp"

// Differences in words.
namespace podlift::harness {

struct Difference {
    std::string what;
    std::string oracle;
    std::string port;
};

std::string name_of(Place place, const x87::State& fpu);

// A row for a place of the processor, with its numbers as short as people write them.
Difference describe_briefly(Place place, const Cpu& a, const Cpu& b);

// A row for each place, with adjacent bytes joined, and no more rows than fit on a screen.
std::vector<Difference> describe(std::span<const Place> places, const Side& oracle, const Side& port);

} // namespace podlift::harness
