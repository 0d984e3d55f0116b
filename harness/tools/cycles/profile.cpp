#include "harness/tools/cycles/profile.hpp"

#include <algorithm>

namespace podlift::harness::cycles {
namespace {

constexpr std::size_t most_lengths = 64;

bool is_rarer(const std::pair<const u64, u64>& a, const std::pair<const u64, u64>& b) { return a.second < b.second; }

void count_length(std::map<u64, u64>& lengths, u64 length, u64 times) {
    if (lengths.size() == most_lengths && !lengths.contains(length)) {
        lengths.erase(std::ranges::min_element(lengths, is_rarer));
    }
    lengths[length] += times;
}

} // namespace

void InstructionProfile::merge(const InstructionProfile& other) {
    estimated |= other.estimated;
    if (other.untimed) untimed = other.untimed;
    in_u += other.in_u;
    in_v += other.in_v;
    cycles += other.cycles;
    for (std::size_t i = 0; i < stalls.size(); ++i) {
        stalls[i].times += other.stalls[i].times;
        stalls[i].cycles += other.stalls[i].cycles;
    }
    for (std::size_t i = 0; i < alone.size(); ++i) alone[i] += other.alone[i];
}

std::optional<u64> LoopProfile::typical() const {
    for (const auto& [length, times] : lengths) {
        if (times > iterations / 2) return length;
    }
    return std::nullopt;
}

void LoopProfile::add(Address branch, u64 length) {
    last_branch = std::max(last_branch, branch);
    ++iterations;
    cycles += length;
    fastest = std::min(fastest, length);
    slowest = std::max(slowest, length);
    count_length(lengths, length, 1);
}

void LoopProfile::merge(const LoopProfile& other) {
    last_branch = std::max(last_branch, other.last_branch);
    iterations += other.iterations;
    cycles += other.cycles;
    fastest = std::min(fastest, other.fastest);
    slowest = std::max(slowest, other.slowest);
    for (const auto& [length, times] : other.lengths) count_length(lengths, length, times);
}

u64 Profile::run_count() const {
    u64 total = 0;
    for (const auto& [length, times] : runs) total += times;
    return total;
}

u64 Profile::executed() const {
    u64 total = 0;
    for (const auto& [address, instruction] : instructions) total += instruction.count();
    return total;
}

bool Profile::is_complete() const {
    return std::ranges::none_of(instructions, [](const auto& entry) { return entry.second.untimed.has_value(); });
}

u64 Profile::median() const {
    const u64 half = (run_count() + 1) / 2;
    u64 seen = 0;
    for (const auto& [length, times] : runs) {
        seen += times;
        if (seen >= half) return length;
    }
    return 0;
}

void Profile::merge(const Profile& other) {
    if (other.runs.empty()) return;
    if (!runs.empty() && processor != other.processor) {
        throw Error("cannot merge cycles counted for {} with those for {}", name_of(other.processor),
                    name_of(processor));
    }
    processor = other.processor;
    cycles += other.cycles;
    for (const auto& [length, times] : other.runs) runs[length] += times;
    for (const auto& [address, instruction] : other.instructions) {
        const auto [known, is_new] = instructions.try_emplace(address, instruction);
        if (!is_new) known->second.merge(instruction);
    }
    for (const auto& [head, loop] : other.loops) loops[head].merge(loop);
}

} // namespace podlift::harness::cycles
