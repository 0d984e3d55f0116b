#include "lifter/emit/parts.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "lifter/flow/x87_depth.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t longest_part = longest_whole_routine * 4 / 5, shortest_part = longest_part / 2;

// What a cut before each instruction would cost the loops that it goes through. A short loop would feel it most.
std::vector<u64> costs_to_loops(const Program& program, const std::vector<Address>& body) {
    std::vector<u64> costs(body.size() + 1);
    for (std::size_t end = 0; end < body.size(); ++end) {
        const Site& site = program.sites.at(body[end]);
        for (const Address target : site.targets) {
            const std::size_t start = std::ranges::lower_bound(body, target) - body.begin();
            if (site.flow == Flow::call || start >= end || body[start] != target) continue;
            const u64 cost = max_instructions / (end - start);
            costs[start + 1] += cost, costs[end + 1] -= cost;
        }
    }
    std::partial_sum(costs.begin(), costs.end(), costs.begin());
    return costs;
}

} // namespace

std::vector<Address> cut_into_parts(const Program& program, const Function& function) {
    if (function.body.size() <= longest_whole_routine) return {};
    const std::vector<Address> body(function.body.begin(), function.body.end());
    const std::vector<u64> costs = costs_to_loops(program, body);
    X87Heights heights = x87_heights(program, function);
    // A part keeps the fast x87 model only if all ways into it agree on the height, and most jumps go at 0.
    const auto cost_of = [&](std::size_t cut) { return std::pair(costs[cut], std::abs(heights[body[cut]])); };

    std::vector<Address> firsts{body.front()};
    for (std::size_t first = 0; body.size() - first > longest_whole_routine;) {
        std::size_t best = first + shortest_part;
        for (std::size_t cut = best; cut <= first + longest_part; ++cut) {
            if (cost_of(cut) <= cost_of(best)) best = cut;
        }
        firsts.push_back(body[first = best]);
    }
    return firsts;
}

} // namespace podlift::lifter
