#include "harness/tools/cycles/loop_finder.hpp"

#include <utility>

namespace podlift::harness::cycles {
namespace {

// Calls need not return, so the oldest are forgotten.
constexpr std::size_t deepest_call = 256;

} // namespace

void LoopFinder::jumped(const TimedOperation& operation, Address target, std::optional<Cycle> visited, Cycle now) {
    if (operation.transfer == Transfer::call) {
        if (target == operation.next()) return; // it only fetches its own address
        if (calls_.size() == deepest_call) calls_.pop_front();
        calls_.push_back({.entered = now});
    } else if (operation.transfer == Transfer::ret) {
        if (calls_.size() > 1) calls_.pop_back();
    } else if (operation.is_direct && target <= operation.address && closes_loop(target, visited, now)) {
        loops_[target].add(operation.address, now - *visited);
    }
}

// A block that lies out of line also jumps back, to rejoin a loop. Then that loop has turned since the last visit.
bool LoopFinder::closes_loop(Address target, std::optional<Cycle> visited, Cycle now) {
    auto& [entered, back_jumps] = calls_.back();
    while (!back_jumps.empty() && back_jumps.back().target >= target) back_jumps.pop_back();
    const Cycle outer_turn = back_jumps.empty() ? entered : back_jumps.back().time;
    back_jumps.push_back({target, now});
    return visited && *visited >= outer_turn;
}

std::map<Address, LoopProfile> LoopFinder::take() {
    calls_.assign(1, {});
    return std::exchange(loops_, {});
}

} // namespace podlift::harness::cycles
