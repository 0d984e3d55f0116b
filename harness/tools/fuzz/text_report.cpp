#include "harness/tools/fuzz/text_report.hpp"

#include <fmt/color.h>
#include <fmt/format.h>

#include <algorithm>

#include "harness/report/assumptions.hpp"
#include "harness/report/table.hpp"
#include "harness/subject/hand_ports.hpp"

namespace podlift::harness {
namespace {

std::string verdict_text(Verdict verdict, const TextStyle& style) {
    using enum fmt::terminal_color;
    constexpr fmt::terminal_color colours[] = {green, red, yellow, magenta, bright_black};
    return style.colour ? fmt::format(fg(colours[static_cast<int>(verdict)]), "{}", name_of(verdict))
                        : name_of(verdict);
}

std::string differences_text(const std::vector<Difference>& differences, OracleKind oracle) {
    std::vector<Row> rows{{"", name_of(oracle), "port"}};
    for (const Difference& difference : differences)
        rows.push_back({difference.what, difference.oracle, difference.port});
    return table(rows, "lll", "    ");
}

std::string chain_text(const std::vector<Link>& chain) {
    constexpr std::size_t max_links = 20;
    std::vector<Row> rows;
    for (const Link& link : std::span(chain).first(std::min(chain.size(), max_links))) {
        rows.push_back(
            {hex(link.address), link.disassembly, fmt::format("run {}", link.execution),
             fmt::format("{}{}{}", fmt::join(link.inputs, ", "),
                         link.from_case.empty() ? "" : "; from the case: ", fmt::join(link.from_case, ", "))});
    }
    const std::size_t rest = chain.size() - rows.size();
    return "  That value came through these instructions, the latest first:\n" + table(rows, "llll", "    ") +
           (rest == 0 ? "" : fmt::format("    and {} more, which --json lists\n", rest));
}

std::string hand_port_text(const Bisection& bisection, OracleKind oracle) {
    std::string text = indented(bisection.reason, "  ");
    if (const auto& culprit = bisection.culprit) {
        text += "  The first wrong value is\n" + differences_text(culprit->results, oracle) +
                fmt::format("  The original produced it at {:#x}, `{}`, in its run number {}, at step {}.\n",
                            culprit->address, culprit->disassembly, culprit->execution, culprit->step) +
                chain_text(bisection.chain);
    }
    for (const Lookalike& each : bisection.lookalikes) {
        text += fmt::format("  The original gives {} with a fault at {:#x}: `{}` {}.\n",
                            each.is_exact ? "the port's whole result" : "the same wrong value", each.address,
                            each.disassembly, each.what);
    }
    return text;
}

std::string bisection_text(const Bisection& bisection, OracleKind oracle, const TextStyle& style) {
    if (bisection.is_of_hand_port) return hand_port_text(bisection, oracle);
    if (!bisection.culprit) return indented(bisection.reason, "  ");
    const Culprit& culprit = *bisection.culprit;
    std::string text = fmt::format("  The first instruction that differs is {:#x}, in its run number {}, at step {}:\n",
                                   culprit.address, culprit.execution, culprit.step);
    for (const std::string& line : culprit.history) text += indented(line, "      ");
    text += fmt::format("    > {:#x}  {}\n", culprit.address, culprit.disassembly);
    if (!culprit.inputs.empty()) text += fmt::format("  It read {}\n", fmt::join(culprit.inputs, ", "));
    if (culprit.reads_undefined_flag)
        text += "  One of those flags is undefined here, so the original depends on the processor.\n";
    text += "  It gave\n" + differences_text(culprit.results, oracle);
    if (!bisection.line) return text + "  The port has no line for it.\n";
    return text + fmt::format("  {}:{}:\n    {}\n", (style.port_folder / bisection.line->file).string(),
                              bisection.line->number, bisection.line->text);
}

std::string mismatch_text(const RoutineReport& routine, OracleKind oracle, const TextStyle& style) {
    const Mismatch& mismatch = *routine.mismatch;
    std::string text = "  The case ends differently:\n" + differences_text(routine.tally.failure->differences, oracle) +
                       bisection_text(mismatch.bisection, oracle, style);
    if (const auto& shrinkage = mismatch.shrinkage) {
        const auto& [before, after] = *shrinkage;
        text += fmt::format("  The case was shrunk from {} steps to {}, and from {} non-zero bytes to {}.\n",
                            before.steps, after.steps, before.nonzero_bytes, after.nonzero_bytes);
    }
    if (mismatch.is_of_further_case) {
        text +=
            "  It is an automatic case that came after the entry's own, and need not obey the rules of `inputs`.\n"
            "  If no caller can give it, `search = false` in the entry turns such cases off.\n";
    }
    if (mismatch.case_file.empty()) return text;
    Command command = style.bisect_command;
    command.insert(command.end(), {"--case", mismatch.case_file});
    return text + fmt::format("  To repeat it:\n    {}\n", quote_command(command));
}

std::string coverage_text(const Coverage& coverage) {
    return fmt::format("{}/{} {:3}%", coverage.covered, coverage.instructions, static_cast<int>(coverage.percent()));
}

std::string compared_with(const Tally& tally, OracleKind oracle) {
    std::vector<std::string> corrected;
    for (std::size_t i = 0; i < tally.corrections.counts.size(); ++i) {
        if (tally.corrections.counts[i] > 0) corrected.emplace_back(deviations[i].name);
    }
    if (corrected.size() > 2) corrected = {corrected[0], fmt::format("{} more", corrected.size() - 1)};
    return corrected.empty() ? name_of(oracle)
                             : fmt::format("{}, but for {}", name_of(oracle), fmt::join(corrected, " and "));
}

Row row_of(const RoutineReport& routine, OracleKind oracle, const TextStyle& style) {
    Row row{routine.entry->name, verdict_text(routine.verdict, style)};
    const Tally& tally = routine.tally;
    if (routine.verdict == Verdict::skipped)
        row.insert(row.end(), {"", "", "", "", "nothing; " + routine.reasons.at(0)});
    if (tally.cases == 0) return row;
    u64 faults = 0;
    for (const auto& [ending, count] : tally.endings) faults += count;
    row.insert(row.end(), {cases_text(tally), coverage_text(routine.own),
                           routine.callees.instructions == 0 ? "" : coverage_text(routine.callees),
                           std::to_string(faults), compared_with(tally, oracle)});
    return row;
}

std::string corrections_text(const FuzzReport& report) {
    Corrections total;
    for (const RoutineReport& routine : report.routines) total += routine.tally.corrections;
    std::vector<Row> rows;
    for (std::size_t i = 0; i < total.counts.size(); ++i) {
        if (total.counts[i] > 0)
            rows.push_back({deviations[i].name, std::to_string(total.counts[i]), deviations[i].what});
    }
    return rows.empty() ? ""
                        : "What the oracle did not check, in instructions run:\n" + table(rows, "lrl", "  ") + "\n";
}

} // namespace

std::string cases_text(const Tally& tally) {
    const u64 further = tally.searched + tally.direct;
    return further == 0 ? std::to_string(tally.cases) : fmt::format("{}+{}", tally.cases, further);
}

std::string remarks_on(const RoutineReport& routine, OracleKind oracle, const TextStyle& style) {
    std::string text = routine.mismatch ? mismatch_text(routine, oracle, style) : "";
    for (const std::string& reason : routine.reasons) text += indented(reason, "  ");
    for (const lifter::RoutineEntry* entry : routine.hand_ports) text += indented(hand_port_remark(*entry), "  ");

    std::vector<std::pair<Ending, u64>> endings(routine.tally.endings.begin(), routine.tally.endings.end());
    std::erase_if(endings, [&](const auto& ending) { return routine.is_listed(ending.first); });
    std::ranges::stable_sort(endings, std::greater(), &std::pair<Ending, u64>::second);
    endings.resize(std::min<std::size_t>(endings.size(), routine.mismatch ? 0 : 5));
    for (const auto& [ending, count] : endings)
        text +=
            fmt::format("  not listed, so no evidence: {} ended in {} on both sides\n", count, routine.text_of(ending));
    if (routine.tally.exhausted > 0)
        text += fmt::format("  no evidence: {} ran past the budget on the oracle\n", routine.tally.exhausted);
    if (routine.tally.overruled > 0)
        text += fmt::format("  the host CPU differed from corrected Unicorn in {} cases\n", routine.tally.overruled);
    if (routine.tally.astray > 0)
        text += fmt::format("  no evidence: {} were led into junk by their automatic inputs\n", routine.tally.astray);
    if (routine.tally.unjudged > 0)
        text += fmt::format("  no evidence: {} differed as two processors might\n", routine.tally.unjudged);
    if (routine.findings && !routine.entry->inputs) text += indented(findings_text(*routine.findings), "  ");
    for (const std::string& warning : routine.warnings) text += indented("warning: " + warning, "  ");
    if (routine.verdict != Verdict::match && routine.verdict != Verdict::skipped) {
        for (const std::string& guess : routine.entry->guesses) text += indented("the entry guesses: " + guess, "  ");
    }
    return text;
}

std::string fuzz_text(const FuzzReport& report, const TextStyle& style) {
    // One cause, such as a missing compiler, is told once for all the routines that it stops.
    struct Remark {
        std::vector<std::string> names;
        Verdict verdict;
        std::string text;
    };
    std::vector<Remark> all_remarks;
    std::vector<Row> rows{{"routine", "verdict", "cases", "coverage", "callees", "faults", "compared against"}};
    std::vector<RoutineAssumptions> assumed;
    for (const RoutineReport& routine : report.routines) {
        if (routine.verdict == Verdict::match || routine.verdict == Verdict::inconclusive)
            assumed.push_back({routine.entry->name, routine.assumes});
        rows.push_back(row_of(routine, report.oracle, style));
        const std::string text = routine.verdict == Verdict::skipped ? "" : remarks_on(routine, report.oracle, style);
        if (text.empty()) continue;
        auto same = std::ranges::find_if(
            all_remarks, [&](const Remark& other) { return other.text == text && other.verdict == routine.verdict; });
        if (same == all_remarks.end()) same = all_remarks.insert(same, {{}, routine.verdict, text});
        same->names.push_back(routine.entry->name);
    }
    std::string text;
    for (const Remark& remark : all_remarks)
        text += fmt::format("{}: {}\n{}\n", fmt::join(remark.names, ", "), verdict_text(remark.verdict, style),
                            remark.text);
    return text + assumptions_text("This rests on:", assumed) + corrections_text(report) + table(rows, "llrrrrl");
}

} // namespace podlift::harness
