#include "harness/tools/fuzz/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/report/assumptions.hpp"
#include "harness/report/findings.hpp"
#include "harness/subject/hand_ports.hpp"
#include "support/plural.hpp"

namespace podlift::harness {
namespace {

std::string moment_of(const Culprit& culprit) {
    return fmt::format("in its run number {}, at step {}", culprit.execution, culprit.step);
}

Table chain_table(const std::vector<Link>& chain) {
    Table links{.alignment = "llll", .max_rows_in_text = 20};
    for (const Link& link : chain) {
        links.rows.push_back(
            {hex(link.address), link.disassembly, fmt::format("run {}", link.execution),
             fmt::format("{}{}{}", fmt::join(link.inputs, ", "),
                         link.from_case.empty() ? "" : "; from the case: ", fmt::join(link.from_case, ", "))});
    }
    return links;
}

void show_line(Document& remarks, const SourceLine& line, const std::filesystem::path& folder = {}) {
    remarks.say("{}:{}:", (folder / line.file).string(), line.number);
    remarks.indented().add(Code{{line.text}});
}

void show_checkpoint(Document& remarks, const FailedCheckpoint& failed, OracleKind oracle) {
    remarks.add(Heading{
        fmt::format("The first checkpoint that differs is for {:#x}, on pass {}:", failed.address, failed.pass)});
    remarks.indented().add(table_of({failed.difference}, name_of(oracle), "port"));
    show_line(remarks, failed.line);
    if (const auto& sound = failed.last_sound)
        remarks.say("The one before it, at {}:{}, holds.", sound->file, sound->number);
    if (failed.passing_cases > 0)
        remarks.say("It also differs in {} that the port gets right, so its claim may be what is wrong.",
                    counted(failed.passing_cases, "case"));
}

void show_lookalikes(Document& remarks, const HandPortEvidence& evidence) {
    if (evidence.lookalikes.empty()) return;
    remarks.add(Heading{fmt::format(
        "The original gives the port's results, in {} failing and {} passing cases, with {}:", evidence.failing_cases,
        evidence.passing_cases, evidence.lookalikes.size() == 1 ? "this slip" : "any one of these slips")});
    for (const Lookalike& each : evidence.lookalikes) {
        const std::size_t others = each.addresses.size() - 1;
        remarks.indented().add_line(fmt::format("{:#x}: `{}` {}{}", each.address, each.disassembly, each.what,
                                                others == 0 ? "" : fmt::format(", and so do {} more like it", others)),
                                    Tone::bad);
    }
}

// The most telling evidence comes last, next to the verdict.
void explain_hand_port(Document& remarks, const Bisection& bisection, OracleKind oracle) {
    const HandPortEvidence& evidence = *bisection.hand_port;
    remarks.add(Paragraph{bisection.reason});
    if (const auto& culprit = bisection.culprit) {
        remarks.add(Heading{"The first wrong value is"});
        remarks.indented().add(table_of(culprit->results, name_of(oracle), "port"));
        remarks.say("The original produced it at {:#x}, `{}`, {}.", culprit->address, culprit->disassembly,
                    moment_of(*culprit));
        const bool is_explained = evidence.checkpoint || !evidence.lookalikes.empty();
        Document& chain = is_explained ? remarks.page_only() : remarks;
        chain.add(Heading{"That value came through these instructions, the latest first:"});
        chain.indented().add(chain_table(evidence.chain));
    }
    for (const std::string& clue : evidence.clues) remarks.add_line(clue);
    show_lookalikes(remarks, evidence);
    if (evidence.checkpoint) {
        show_checkpoint(remarks, *evidence.checkpoint, oracle);
    } else if (evidence.sound_checkpoints > 0) {
        remarks.say("All {} checkpoints that ran hold.", evidence.sound_checkpoints);
    }
}

void explain_port(Document& remarks, const Bisection& bisection, OracleKind oracle, const Invocation& invocation) {
    if (!bisection.culprit) return remarks.add(Paragraph{bisection.reason});
    const Culprit& culprit = *bisection.culprit;
    remarks.add(
        Heading{fmt::format("The first instruction that differs is {:#x}, {}:", culprit.address, moment_of(culprit))});
    Code code;
    for (const std::string& line : culprit.history) code.lines.emplace_back("  " + line, Tone::faint);
    code.lines.emplace_back(fmt::format("> {:#x}  {}", culprit.address, culprit.disassembly), Tone::bad);
    remarks.indented().add(code);
    if (!culprit.inputs.empty()) remarks.say("It read {}", fmt::join(culprit.inputs, ", "));
    if (culprit.reads_undefined_flag)
        remarks.add_line("One of those flags is undefined here, so the original depends on the processor.",
                         Tone::doubtful);
    remarks.say("It gave");
    remarks.indented().add(table_of(culprit.results, name_of(oracle), "port"));
    if (!bisection.line) return remarks.say("The port has no line for it.");
    show_line(remarks, *bisection.line, invocation.port_folder);
    if (bisection.missing_setter)
        remarks.say("It reads `flags`, which the statement for {:#x} does not compute.", *bisection.missing_setter);
}

void describe_mismatch(Document& remarks, const RoutineReport& routine, OracleKind oracle,
                       const Invocation& invocation) {
    const Mismatch& mismatch = *routine.mismatch;
    remarks.say("The case ends differently:");
    remarks.indented().add(table_of(routine.tally.failure->differences, name_of(oracle), "port"));
    if (mismatch.bisection.hand_port) {
        explain_hand_port(remarks, mismatch.bisection, oracle);
    } else {
        explain_port(remarks, mismatch.bisection, oracle, invocation);
    }
    if (const auto& shrinkage = mismatch.shrinkage) {
        const auto& [before, after] = *shrinkage;
        remarks.say("The case was shrunk from {} steps to {}, and from {} non-zero bytes to {}.", before.steps,
                    after.steps, before.nonzero_bytes, after.nonzero_bytes);
        if (!mismatch.frames.empty()) remarks.page_only().say("The pictures show it as it was before.");
    }
    for (const html::FramePair& frame : mismatch.frames) remarks.add(draw(frame, name_of(oracle), "port"));
    if (!mismatch.why_no_frames.empty())
        remarks.page_only().add(
            Paragraph{{"The frames could not be drawn: " + mismatch.why_no_frames, Tone::doubtful}});
    if (mismatch.is_of_further_case) {
        remarks.say(
            "It is an automatic case that came after the entry's own, and need not obey the rules of `inputs`.");
        remarks.say("If no caller can give it, `search = false` in the entry turns such cases off.");
    }
    if (mismatch.case_file.empty()) return remarks.page_only().say("It is case {}.", routine.tally.failure->index);
    Command command = invocation.bisect_command;
    command.insert(command.end(), {"--case", mismatch.case_file});
    remarks.say("To repeat it:");
    remarks.indented().add(Code{{quote_command(command)}});
}

void describe_lost_cases(Document& remarks, const RoutineReport& routine) {
    const Tally& tally = routine.tally;
    auto endings = commonest_first(tally.endings);
    std::erase_if(endings, [&](const auto& ending) { return routine.is_listed(ending.first); });
    endings.resize(std::min<std::size_t>(endings.size(), routine.mismatch ? 0 : 5));
    for (const auto& [ending, count] : endings)
        remarks.say("not listed, so no evidence: {} ended in {} on both sides", count, routine.text_of(ending));
    if (tally.exhausted > 0) remarks.say("no evidence: {} ran past the budget on the oracle", tally.exhausted);
    if (tally.overruled > 0)
        remarks.say("the host CPU differed from corrected Unicorn in {}", counted(tally.overruled, "case"));
    if (tally.astray > 0) remarks.say("no evidence: {} were led into junk by their automatic inputs", tally.astray);
    if (tally.unjudged > 0) remarks.say("no evidence: {} differed as two processors might", tally.unjudged);
}

void list_corrections(Document& document, const Corrections& corrections) {
    Document list;
    list.add(Table{.alignment = "lrl", .rows = rows_of(corrections)});
    document.add_remarks({"What the oracle did not check, in instructions run:"}, list);
}

// The entry's own cases are followed by a plus and the further ones that returned.
std::string cases_text(const Tally& tally) {
    const u64 further = tally.further();
    return further == 0 ? std::to_string(tally.cases) : fmt::format("{}+{}", tally.cases, further);
}

std::string coverage_text(const Coverage& coverage) {
    return fmt::format("{}/{} {:3}%", coverage.covered, coverage.instructions, static_cast<int>(coverage.percent()));
}

std::string coverage_on_page(const Coverage& coverage) {
    if (coverage.instructions == 0) return "";
    return fmt::format("{}/{} ({}%)", coverage.covered, coverage.instructions, static_cast<int>(coverage.percent()));
}

std::string compared_with(const Tally& tally, OracleKind oracle) {
    std::vector<std::string> corrected;
    for (const Row& row : rows_of(tally.corrections)) corrected.push_back(row.front().words);
    if (corrected.size() > 2) corrected = {corrected[0], fmt::format("{} more", corrected.size() - 1)};
    return corrected.empty() ? name_of(oracle)
                             : fmt::format("{}, but for {}", name_of(oracle), fmt::join(corrected, " and "));
}

const char* inputs_text(const RoutineReport& routine) {
    if (routine.is_recorded) return "; recorded calls";
    if (!routine.fallback) return "";
    return routine.fallback->kind == Fallback::Kind::amended ? "; amended inputs" : "; automatic inputs instead";
}

Row row_of(const RoutineReport& routine, OracleKind oracle) {
    Row row{routine.entry->name, verdict_text(routine.verdict)};
    const Tally& tally = routine.tally;
    if (routine.verdict == Verdict::skipped)
        row.insert(row.end(), {"", "", "", "", "nothing; " + routine.reasons.at(0)});
    if (tally.cases == 0) return row;
    u64 faults = 0;
    for (const auto& [ending, count] : tally.endings) faults += count;
    row.insert(row.end(), {cases_text(tally), coverage_text(routine.own),
                           routine.callees.instructions == 0 ? "" : coverage_text(routine.callees), faults,
                           compared_with(tally, oracle) + inputs_text(routine)});
    return row;
}

void mark_endings(Section& section, const RoutineReport& routine) {
    for (const auto& [ending, count] : routine.tally.endings) {
        const bool is_listed = routine.is_listed(ending);
        const Text note{fmt::format("{} ended in {}{}", count, routine.text_of(ending),
                                    is_listed ? "" : ", which is not listed and so no evidence"),
                        is_listed ? Tone::plain : Tone::doubtful};
        if (ending.address == 0) section.remarks.page_only().add(Paragraph{note});
        if (ending.address != 0) section.marks[ending.address].notes.push_back(note);
    }
}

void mark_bisection(std::map<Address, Mark>& marks, const Bisection& bisection) {
    if (const auto& culprit = bisection.culprit) {
        Mark& mark = marks[culprit->address];
        mark.tone = Tone::bad;
        mark.notes.emplace_back(bisection.hand_port ? "produces the first wrong value" : "the first to differ",
                                Tone::bad);
    }
    if (!bisection.hand_port) return;
    for (const Link& link : bisection.hand_port->chain)
        marks[link.address].notes.emplace_back(fmt::format("behind the wrong value, in run {}", link.execution),
                                               Tone::faint);
    for (const Lookalike& each : bisection.hand_port->lookalikes) {
        for (const Address address : each.addresses)
            marks[address].notes.emplace_back("the original goes wrong alike if this " + each.what, Tone::bad);
    }
    if (const auto& failed = bisection.hand_port->checkpoint)
        marks[failed->address].notes.emplace_back("the first checkpoint that differs", Tone::bad);
}

Section section_of(const ListedRoutine& routine, const RoutineReport& found, OracleKind oracle,
                   const Invocation& invocation) {
    Section section{routine, verdict_text(found.verdict), {}, remarks_on(found, oracle, invocation)};
    if (found.tally.cases > 0) {
        section.cells = {cases_text(found.tally), found.tally.returned, coverage_on_page(found.own),
                         coverage_on_page(found.callees)};
        section.reached = found.tally.reached;
    }
    mark_endings(section, found);
    if (found.mismatch) mark_bisection(section.marks, found.mismatch->bisection);
    list_on_page(section.remarks, found.assumes);
    list_corrections(section.remarks.page_only(), found.tally.corrections);
    return section;
}

// One cause, such as a missing compiler, is told once for all the routines that it stops.
void tell_each_once(Document& text, const std::vector<Section>& sections) {
    struct Group {
        std::string verdict_and_remarks;
        const Section* first;
        std::vector<std::string> names;
    };
    std::vector<Group> all;
    for (const Section& section : sections) {
        if (section.verdict.words == name_of(Verdict::skipped)) continue;
        const std::string words = section.verdict.words + as_text(section.remarks);
        auto same = std::ranges::find(all, words, &Group::verdict_and_remarks);
        if (same == all.end()) same = all.insert(same, {words, &section});
        same->names.push_back(section.routine.name());
    }
    for (const Group& each : all)
        text.add_remarks({fmt::to_string(fmt::join(each.names, ", ")), each.first->verdict}, each.first->remarks);
}

} // namespace

Document remarks_on(const RoutineReport& routine, OracleKind oracle, const Invocation& invocation) {
    Document remarks;
    if (const auto& fallback = routine.fallback) {
        remarks.add(Paragraph{{fallback->why, Tone::doubtful}});
        remarks.say("So it was run with {}. To keep that:", fallback->text());
        remarks.indented().add(Code{{fallback->lines}});
    }
    if (routine.mismatch) describe_mismatch(remarks, routine, oracle, invocation);
    for (const std::string& reason : routine.reasons) remarks.add(Paragraph{reason});
    for (const lifter::RoutineEntry* entry : routine.hand_ports) remarks.add_line(hand_port_remark(*entry));
    describe_lost_cases(remarks, routine);
    if (routine.findings && !routine.entry->inputs) remarks.add(Paragraph{findings_text(*routine.findings)});
    for (const std::string& warning : routine.warnings) remarks.add(Paragraph{{"warning: " + warning, Tone::doubtful}});
    if (routine.verdict == Verdict::match) return remarks;
    Document& guesses = routine.verdict == Verdict::skipped ? remarks.page_only() : remarks;
    for (const std::string& guess : routine.entry->guesses)
        guesses.add(Paragraph{{"the entry guesses: " + guess, Tone::faint}});
    return remarks;
}

Report report_of(const Subject& subject, const FuzzReport& found, const Invocation& invocation) {
    Report report{.command = invocation.command,
                  .columns = {"rrrr", {"cases", "returned", "coverage", "callees"}},
                  .fact = fmt::format("Compared against {}", name_of(found.oracle))};
    Table summary{"llrrrrl", {"routine", "verdict", "cases", "coverage", "callees", "faults", "compared against"}};
    std::vector<RoutineAssumptions> assumed;
    Corrections corrections;
    for (std::size_t i = 0; i < found.routines.size(); ++i) {
        const RoutineReport& routine = found.routines[i];
        report.sections.push_back(section_of(subject.routines().at(i), routine, found.oracle, invocation));
        if (routine.verdict == Verdict::match || routine.verdict == Verdict::inconclusive)
            assumed.push_back({routine.entry->name, routine.assumes});
        summary.rows.push_back(row_of(routine, found.oracle));
        corrections += routine.tally.corrections;
    }
    Document& text = report.text;
    if (!found.lessons.empty()) {
        text.say(
            "The oracle jumped to or patched code in ways that the port had not foreseen, so it was lifted again.");
        text.say("This is now in {}, which `lift` reads too:", learned_path(subject.manifest()).string());
        text.add(Code{{to_manifest_text(found.lessons)}});
    }
    tell_each_once(text, report.sections);
    text.add(assumptions_text("This rests on:", assumed));
    list_corrections(text, corrections);
    text.add(summary);
    return report;
}

} // namespace podlift::harness
