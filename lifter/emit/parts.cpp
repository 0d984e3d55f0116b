#include "lifter/emit/parts.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "lifter/flow/x87_depth.hpp"
#include "lifter/flow/x87_guards.hpp"

namespace podlift::lifter {
namespace {

// To a compiler, x87 code is many times longer than other code.
std::size_t longest_whole(const Function& function) { return function.has_x87 ? longest_x87_function : 4000; }

// What a cut before each instruction would cost the loops that it goes through. A short loop would feel it most.
std::vector<u64> costs_to_loops(const Program& program, const std::vector<Address>& body) {
    std::vector<u64> costs(body.size() + 1);
    for (std::size_t end = 0; end < body.size(); ++end) {
        const Site& site = program.sites.at(body[end]);
        for (const Address target : site.targets) {
            const std::size_t start = std::ranges::lower_bound(body, target) - body.begin();
            if (site.flow == Flow::call || start >= end || body[start] != target) continue;
            const u64 cost = max_instructions / (end - start);
            costs[start + 1] += cost;
            costs[end + 1] -= cost;
        }
    }
    std::partial_sum(costs.begin(), costs.end(), costs.begin());
    return costs;
}

// The lowest address of each stretch.
std::set<Address> choose_cuts(const Program& program, const Function& function, X87Heights heights) {
    const std::vector<Address> body(function.body.begin(), function.body.end());
    const std::vector<u64> costs = costs_to_loops(program, body);
    // Values on the x87 stack would have to be handed over.
    const auto cost_of = [&](std::size_t cut) { return std::pair(costs[cut], std::abs(heights[body[cut]])); };

    const std::size_t longest_stretch = longest_whole(function) * 4 / 5, shortest_stretch = longest_stretch / 2;
    std::set<Address> cuts{body.front()};
    for (std::size_t first = 0; body.size() - first > longest_whole(function);) {
        std::size_t best = first + shortest_stretch;
        for (std::size_t cut = best; cut <= first + longest_stretch; ++cut) {
            if (cost_of(cut) <= cost_of(best)) best = cut;
        }
        first = best;
        cuts.insert(body[first]);
    }
    return cuts;
}

} // namespace

std::vector<Part> parts_of(const Program& program, const Function& function) {
    if (function.fast_x87 && !function.x87_depth) {
        const X87Guards guards = x87_guards(program, function).value();
        return {{{function.entry}, function.body, guards.depth, guards.needs}};
    }
    if (function.body.size() <= longest_whole(function))
        return {{{function.entry}, function.body, function.fast_x87 ? function.x87_depth : std::nullopt}};
    const X87Heights heights = x87_heights(program, function);
    const std::set<Address> cuts = choose_cuts(program, function, heights);
    const auto stretch_of = [&](Address address) { return *std::prev(cuts.upper_bound(address)); };

    // The fast model is made for one height of the x87 stack, so a stretch has a part for each height at its ways in.
    std::map<std::pair<Address, std::optional<int>>, Part> parts;
    std::vector<std::pair<Part*, Address>> work;
    const auto enter_at = [&](Address way) {
        const auto height = heights.contains(way) ? std::optional(heights.at(way)) : std::nullopt;
        Part& part = parts[{stretch_of(way), height}];
        if (height) part.fast_x87 = {function.x87_depth->inputs + *height, function.x87_depth->peak - *height};
        part.ways_in.insert(way);
        work.emplace_back(&part, way);
    };
    for (enter_at(function.entry); !work.empty();) {
        const auto [part, address] = work.back();
        work.pop_back();
        if (!part->body.insert(address).second) continue;
        for (const Address next : program.sites.at(address).successors()) {
            if (!function.body.contains(next)) continue;
            if (stretch_of(next) == stretch_of(address)) {
                work.emplace_back(part, next);
            } else {
                enter_at(next);
            }
        }
    }
    std::vector<Part> in_order;
    for (auto& [key, part] : parts) in_order.push_back(std::move(part));
    return in_order;
}

} // namespace podlift::lifter
