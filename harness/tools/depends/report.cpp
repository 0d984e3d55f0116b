#include "harness/tools/depends/depends.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/compare/describe.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/report/findings.hpp"
#include "support/plural.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t shown_instructions = 4;

std::string control_word_text(u16 word) {
    constexpr const char* precisions[] = {"24 bits", "reserved precision", "53 bits", "64 bits"};
    constexpr const char* roundings[] = {"", ", rounding down", ", rounding up", ", rounding toward zero"};
    return fmt::format("{:#05x} ({}{})", word, precisions[word >> 8 & 3], roundings[word >> 10 & 3]);
}

std::string outputs_text(const Effect& effect) {
    std::vector<std::string> outputs;
    for (const auto& [name, count] : commonest_first(effect.outputs))
        outputs.push_back(fmt::format("{} ({})", name, count));
    return fmt::format("{}", fmt::join(outputs, ", "));
}

std::string effect_text(const std::string& cause, const Effect& effect, u64 studied) {
    const std::string range =
        effect.lowest > effect.highest ? "" : fmt::format(", within {:#x}..{:#x},", effect.lowest, effect.highest);
    return fmt::format("{}{} changes {} of {} cases, case {} first: {}", cause, range, effect.changed, studied,
                       effect.first_case, outputs_text(effect));
}

// A cause is a control word or a source of junk that has changed a result.
struct Cause {
    std::string name;
    const char* role; // The role says what the effect's instructions do.
    const Effect& effect;
};

std::vector<Cause> causes_of(const Dependencies& found) {
    std::vector<Cause> causes;
    for (const auto& [word, effect] : found.control_words) {
        if (effect.changed > 0) causes.push_back({"control word " + control_word_text(word), "first differs", effect});
    }
    for (const auto& [source, effect] : found.junk) {
        if (effect.changed > 0) causes.push_back({"junk in " + source.name, "read", effect});
    }
    return causes;
}

// Tells what was tried and changed nothing, and what could not be tried.
std::vector<std::string> closing_remarks(const Dependencies& found) {
    std::vector<std::string> remarks, words, sources;
    for (const auto& [word, effect] : found.control_words) {
        if (effect.changed == 0) words.push_back(control_word_text(word));
    }
    for (const auto& [source, effect] : found.junk) {
        if (effect.changed == 0) sources.push_back(source.name);
    }
    if (!words.empty()) remarks.push_back(fmt::format("no case changes with {}", fmt::join(words, ", ")));
    if (!sources.empty())
        remarks.push_back(fmt::format("junk that is read and changes nothing: {}", fmt::join(sources, ", ")));
    if (found.junk.empty() && found.studied > 0) remarks.emplace_back("no junk is read");
    if (found.studied < found.cases) {
        remarks.push_back(
            fmt::format("{}{} of {} cases neither returned nor ended in a listed fault, and were left out",
                        is_inconclusive(found) ? "inconclusive: " : "", found.cases - found.studied, found.cases));
    }
    return remarks;
}

Json json_of(Json object, const Effect& effect) {
    Json outputs = Json::object(), instructions = Json::array();
    for (const auto& [name, count] : commonest_first(effect.outputs)) outputs[name] = count;
    for (const auto& [address, count] : commonest_first(effect.instructions))
        instructions.push_back({{"address", hex(address)}, {"cases", count}});
    object.update({{"cases", effect.cases},
                   {"changed", effect.changed},
                   {"first_case", effect.changed == 0 ? Json() : Json(effect.first_case)},
                   {"outputs", outputs},
                   {"instructions", instructions}});
    if (effect.lowest <= effect.highest)
        object.update({{"lowest", hex(effect.lowest)}, {"highest", hex(effect.highest)}});
    return object;
}

} // namespace

bool is_inconclusive(const Dependencies& found) { return !is_enough_evidence(found.studied, found.cases); }

Section dependencies_section(const Subject& subject, const ListedRoutine& routine, const Dependencies& found) {
    Section section{routine};
    Document& remarks = section.remarks;
    remarks.say("{}: {} at control word {}", routine.name(), counted(found.studied, "case"),
                control_word_text(found.control_word));
    std::vector<std::string> names;
    for (const Cause& cause : causes_of(found)) {
        names.push_back(cause.name);
        remarks.indented().add_line(effect_text(cause.name, cause.effect, found.studied));
        Table commonest{"lll"};
        for (const auto& [address, count] : commonest_first(cause.effect.instructions)) {
            section.marks[address].notes.emplace_back(
                fmt::format("{}: {} here in {}", cause.name, cause.role, counted(count, "case")), Tone::doubtful);
            if (commonest.rows.size() == shown_instructions) continue;
            commonest.rows.push_back({fmt::format("{} at {:#x}", cause.role, address),
                                      disassembly_at(subject, address).value_or(""), fmt::format("in {}", count)});
        }
        Document& details = remarks.indented().indented();
        details.add(commonest);
        if (const std::size_t rest = cause.effect.instructions.size() - commonest.rows.size(); rest > 0)
            details.say("and at {} more, which --json lists", rest);
    }
    for (const std::string& remark : closing_remarks(found)) remarks.indented().add_line(remark, Tone::faint);
    section.cells = {found.studied, control_word_text(found.control_word), fmt::format("{}", fmt::join(names, "; "))};
    return section;
}

Report dependencies_report() { return {"depends", {"rll", {"cases", "control word", "depends on"}}}; }

Json json_of(const ListedRoutine& routine, const Dependencies& found) {
    Json words = Json::array(), junk = Json::array();
    for (const auto& [word, effect] : found.control_words) words.push_back(json_of({{"word", hex(word)}}, effect));
    for (const auto& [source, effect] : found.junk)
        junk.push_back(json_of({{"kind", name_of(source.kind)}, {"source", source.name}}, effect));
    return {{"name", routine.name()},   {"cases", found.cases},
            {"studied", found.studied}, {"control_word", hex(found.control_word)},
            {"control_words", words},   {"junk", junk}};
}

} // namespace podlift::harness
