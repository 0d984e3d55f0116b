#include "harness/tools/cycles/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <vector>

#include "support/spelling.hpp"

namespace podlift::harness::cycles {
namespace {

using nlohmann::json;

const Wording& wording_of(Untimed why) { return untimed_wordings[static_cast<std::size_t>(why)]; }

std::string mean_text(u64 sum, u64 count) {
    if (sum % count == 0) return std::to_string(sum / count);
    return fmt::format("{:.2f}", static_cast<double>(sum) / static_cast<double>(count));
}

std::string share_text(u64 times, u64 count) { return times == count ? "" : fmt::format(" ({} of {})", times, count); }

std::string total_text(const Profile& profile) {
    const std::string_view bound = profile.is_complete() ? "" : "at least ";
    std::string text = fmt::format("{}{} cycles on the {}", bound, profile.median(), title_of(profile.processor));
    if (profile.run_count() > 1) {
        text +=
            fmt::format(": the median of {} calls, from {} to {}", profile.run_count(), profile.min(), profile.max());
    }
    return text + "\nCaches are taken as warm. The model follows published figures.\n";
}

std::string untimed_text(const Profile& profile) {
    if (profile.is_complete()) return "";
    std::string text = "\nNot counted:\n";
    for (const auto& [address, instruction] : profile.instructions) {
        if (!instruction.untimed) continue;
        text += fmt::format("  {:#x}  {}: {}\n", address, instruction.text, wording_of(*instruction.untimed).text);
    }
    return text;
}

std::string loops_text(const Profile& profile) {
    if (profile.loops.empty()) return "";
    constexpr auto row = "{:<22} {:>10} {:>8} {:>9} {:>7} {:>7}\n";
    std::string text =
        "\nCycles per iteration:\n" + fmt::format(row, "loop", "iterations", "typical", "mean", "min", "max");
    for (const auto& [head, loop] : profile.loops) {
        text += fmt::format(row, fmt::format("{:#x}-{:#x}", head, loop.last_branch), loop.iterations,
                            loop.typical() ? std::to_string(*loop.typical()) : "-",
                            mean_text(loop.cycles, loop.iterations), loop.fastest, loop.slowest);
    }
    return text;
}

std::string instructions_text(const Profile& profile) {
    constexpr auto row = "{:<10} {:<4} {:>9} {:>10} {:>6}  {:<36} {}";
    std::string text =
        "\n" + fmt::format(row, "address", "pipe", "count", "cycles", "each", "instruction", "why") + "\n";
    for (const auto& [address, instruction] : profile.instructions) {
        text += fmt::format(row, hex(address), pipe_text(instruction), instruction.count(), instruction.cycles,
                            mean_text(instruction.cycles, instruction.count()), instruction.text,
                            reasons_text(instruction));
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

json instruction_json(Address address, const InstructionProfile& instruction) {
    json stalls = json::object();
    for (std::size_t i = 0; i < stall_wordings.size(); ++i) {
        const auto [times, cycles] = instruction.stalls[i];
        if (times != 0) stalls[std::string(stall_wordings[i].key)] = {{"times", times}, {"cycles", cycles}};
    }
    json alone = json::object();
    for (std::size_t i = 0; i < alone_wordings.size(); ++i) {
        if (instruction.alone[i] != 0) alone[std::string(alone_wordings[i].key)] = instruction.alone[i];
    }
    return {{"address", hex(address)},
            {"text", instruction.text},
            {"pipe", pipe_text(instruction)},
            {"count", instruction.count()},
            {"in_u", instruction.in_u},
            {"in_v", instruction.in_v},
            {"cycles", instruction.cycles},
            {"estimated", instruction.estimated},
            {"stalls", stalls},
            {"alone", alone}};
}

json loop_json(Address head, const LoopProfile& loop) {
    return {{"head", hex(head)},
            {"last_branch", hex(loop.last_branch)},
            {"iterations", loop.iterations},
            {"cycles_per_iteration", loop.typical() ? json(*loop.typical()) : json(loop.mean())},
            {"mean", loop.mean()},
            {"min", loop.fastest},
            {"max", loop.slowest}};
}

} // namespace

std::string_view pipe_text(const InstructionProfile& instruction) {
    return instruction.in_v == 0 ? "U" : instruction.in_u == 0 ? "V" : "UV";
}

std::string reasons_text(const InstructionProfile& instruction) {
    if (instruction.untimed) return fmt::format("not counted: {}", wording_of(*instruction.untimed).text);
    std::vector<std::string> parts;
    if (instruction.estimated) parts.emplace_back("middle of a range");
    for (std::size_t i = 0; i < stall_wordings.size(); ++i) {
        const auto [times, cycles] = instruction.stalls[i];
        if (times == 0) continue;
        parts.push_back(fmt::format("+{} {}{}", mean_text(cycles, times), stall_wordings[i].text,
                                    share_text(times, instruction.count())));
    }
    for (std::size_t i = 0; i < alone_wordings.size(); ++i) {
        const u64 times = instruction.alone[i];
        if (times == 0) continue;
        parts.push_back(fmt::format("alone: {}{}", alone_wordings[i].text, share_text(times, instruction.count())));
    }
    return fmt::to_string(fmt::join(parts, "; "));
}

std::string cost_text(const InstructionProfile& instruction) {
    if (instruction.untimed) return "not counted";
    return fmt::format("{} {}", pipe_text(instruction), mean_text(instruction.cycles, instruction.count()));
}

std::string listing(const Profile& profile) {
    return total_text(profile) + untimed_text(profile) + loops_text(profile) + instructions_text(profile);
}

json to_json(const Profile& profile) {
    json instructions = json::array(), untimed = json::array(), loops = json::array();
    for (const auto& [address, instruction] : profile.instructions) {
        instructions.push_back(instruction_json(address, instruction));
        if (!instruction.untimed) continue;
        untimed.push_back(
            {{"address", hex(address)}, {"text", instruction.text}, {"reason", wording_of(*instruction.untimed).key}});
    }
    for (const auto& [head, loop] : profile.loops) loops.push_back(loop_json(head, loop));
    return {{"cpu", name_of(profile.processor)},
            {"caches", "warm"},
            {"cycles", profile.median()},
            {"min", profile.min()},
            {"median", profile.median()},
            {"max", profile.max()},
            {"calls", profile.run_count()},
            {"total_cycles", profile.cycles},
            {"executed", profile.executed()},
            {"untimed", untimed},
            {"loops", loops},
            {"listing", instructions}};
}

Report cycles_report() { return {"cycles", {"r", {"cycles"}}, {"lrr", {"pipe", "count", "cycles"}}}; }

Section cycles_section(const ListedRoutine& routine, const Profile& profile) {
    Section section{routine, {}, {profile.median()}};
    // The page's own listing takes the place of the lines for the instructions.
    section.remarks.add(Paragraph{total_text(profile) + untimed_text(profile) + loops_text(profile)});
    for (const auto& [address, instruction] : profile.instructions) {
        Mark& mark = section.marks[address];
        mark.cells = {std::string(pipe_text(instruction)), instruction.count(), instruction.cycles};
        if (const std::string reasons = reasons_text(instruction); !reasons.empty()) mark.notes = {reasons};
    }
    return section;
}

} // namespace podlift::harness::cycles
