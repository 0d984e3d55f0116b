#include <fmt/format.h>

#include <algorithm>

#include "harness/report/report.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --rule: #8884; --faint: #6b7280; --good: #15803d; --doubtful: #a16207; --bad: #c81e1e }
@media (prefers-color-scheme: dark) { :root { --faint: #9ca3af; --good: #4ade80; --doubtful: #facc15; --bad: #f87171 } }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 88em; margin: 2em auto; padding: 0 1.5em }
h1 { font-size: 1.5em; margin-bottom: .2em }
h2 { font-size: 1.25em; border-top: 1px solid var(--rule); padding-top: 1em; margin-top: 1.5em }
h3 { font-size: 1em; margin: 1.4em 0 .4em }
p, pre { white-space: pre-wrap; overflow-wrap: anywhere; margin: .4em 0 }
pre, .code td { font: 13px/1.45 ui-monospace, monospace }
pre { background: #8881; padding: .6em .8em }
table { border-collapse: collapse; margin: .6em 0; display: block; overflow-x: auto }
th, td { text-align: left; vertical-align: baseline; padding: .15em .8em }
th { border-bottom: 1px solid var(--rule) }
.code td { padding: 0 .8em; white-space: pre }
.code td.notes { white-space: normal }
.code .label td { font-weight: bold; padding-top: .6em }
.number { text-align: right; font-variant-numeric: tabular-nums }
.good { color: var(--good) } .doubtful { color: var(--doubtful) } .bad { color: var(--bad) } .faint { color: var(--faint) }
tr.good, tr.doubtful, tr.bad { color: inherit }
tr.good { box-shadow: inset 3px 0 var(--good) }
tr.doubtful { box-shadow: inset 3px 0 var(--doubtful); background: #eab30826 }
tr.bad { box-shadow: inset 3px 0 var(--bad); background: #ef444430 }
summary { cursor: pointer; margin-top: .8em }
.frames { display: flex; flex-wrap: wrap; gap: .8em }
figure { margin: 0; max-width: 100% }
img { display: block; max-width: 100%; height: auto; image-rendering: pixelated; outline: 1px solid var(--rule) }
</style>
)";

constexpr std::size_t longest_open_listing = 400;

std::string escaped(std::string_view text) {
    std::string safe;
    for (const char letter : text) {
        const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
        safe += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
    }
    return safe;
}

std::string class_of(Tone tone) {
    constexpr const char* classes[] = {"", "good", "doubtful", "doubtful", "bad", "faint"};
    return tone == Tone::plain ? "" : fmt::format(R"( class="{}")", classes[static_cast<int>(tone)]);
}

std::string element(std::string_view tag, const Text& text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, class_of(text.tone), escaped(text.words));
}

std::string cells(std::string_view tag, const Table& columns, Row row) {
    row.resize(columns.alignment.size());
    std::string markup;
    for (std::size_t i = 0; i < row.size(); ++i) {
        markup += columns.alignment[i] == 'r'
                      ? fmt::format(R"(<{0} class="number">{1}</{0}>)", tag, escaped(row[i].words))
                      : element(tag, row[i]);
    }
    return markup;
}

struct HtmlWriter {
    // Text of several lines has been laid out for a terminal, as a compiler's message is.
    std::string operator()(const Paragraph& paragraph) const {
        const Text& text = paragraph.text;
        return text.words.empty() ? "" : element(text.words.find('\n') == std::string::npos ? "p" : "pre", text) + "\n";
    }

    std::string operator()(const Heading& heading) const {
        const std::string verdict = heading.verdict.words.empty() ? "" : " " + element("span", heading.verdict);
        return fmt::format("<h3>{}{}</h3>\n", escaped(heading.words), verdict);
    }

    std::string operator()(const Code& code) const {
        std::string markup = "<pre>";
        for (const Text& line : code.lines) markup += element(line.tone == Tone::bad ? "b" : "span", line) + "\n";
        return markup + "</pre>\n";
    }

    std::string operator()(const Table& table) const {
        if (table.rows.empty()) return "";
        std::string markup = "<table class=\"code\">\n";
        if (!table.header.empty()) markup += fmt::format("<tr>{}</tr>\n", cells("th", table, table.header));
        for (const Row& row : table.rows) markup += fmt::format("<tr>{}</tr>\n", cells("td", table, row));
        return markup + "</table>\n";
    }

    std::string operator()(const Pictures& pictures) const {
        std::string markup = "<div class=\"frames\">\n";
        for (const Picture& picture : pictures) {
            markup += fmt::format(R"(<figure><figcaption>{0}</figcaption>)"
                                  R"(<img alt="{0}" width="{1}" style="aspect-ratio: {1} / {2}" src="{3}"></figure>)"
                                  "\n",
                                  escaped(picture.caption), picture.width, picture.height, escaped(picture.url));
        }
        return markup + "</div>\n";
    }

    std::string operator()(const Gap&) const { return ""; }

    std::string operator()(const Document& document) const {
        std::string markup;
        for (const Document::Part& part : document.parts) markup += std::visit(*this, part);
        return markup;
    }
};

std::string function_name(const Subject& subject, Address entry) {
    for (const lifter::NamedEntry& routine : subject.named()) {
        if (routine.address == entry) return routine.name;
    }
    for (const lifter::Symbol& symbol : subject.image().symbols) {
        if (symbol.address == entry) return symbol.name;
    }
    const lifter::Import* import = subject.image().import_at(entry);
    return import != nullptr ? import->name : fmt::format("sub_{:x}", entry);
}

Mark mark_at(const Section& section, Address address) {
    Mark mark = section.marks.contains(address) ? section.marks.at(address) : Mark();
    if (!section.reached) return mark;
    const bool is_reached = section.reached->contains(address);
    if (mark.tone == Tone::plain) mark.tone = is_reached ? Tone::good : Tone::doubtful;
    if (!is_reached) mark.notes.insert(mark.notes.begin(), {"not reached", Tone::doubtful});
    return mark;
}

// A listing that has nothing to point out is folded.
std::string listing(const Subject& subject, const Table& columns, const Section& section, const std::string& name,
                    const std::set<Address>& instructions) {
    if (instructions.empty()) return "";
    std::string rows;
    bool is_open = false;
    for (const Address address : instructions) {
        if (subject.program().functions.contains(address)) {
            rows += fmt::format("<tr class=\"label\"><td colspan=\"{}\">{}:</td></tr>\n", columns.header.size() + 3,
                                escaped(function_name(subject, address)));
        }
        const Mark mark = mark_at(section, address);
        std::string notes;
        for (const Text& note : mark.notes) notes += element("div", note);
        rows += fmt::format("<tr{}><td>{:#x}</td><td>{}</td>{}<td class=\"notes\">{}</td></tr>\n", class_of(mark.tone),
                            address, escaped(disassembly_at(subject, address).value_or("(no instruction)")),
                            cells("td", columns, mark.cells), notes);
        const bool has_remark = !mark.notes.empty() || !mark.cells.empty();
        is_open |= mark.tone == Tone::bad || (has_remark && instructions.size() <= longest_open_listing);
    }
    return fmt::format(
        "<details{}><summary>{}: {} instructions</summary>\n<table class=\"code\">\n"
        "<tr><th>address</th><th>instruction</th>{}<th></th></tr>\n{}</table></details>\n",
        is_open ? " open" : "", name, instructions.size(), cells("th", columns, columns.header), rows);
}

std::string section_markup(const Subject& subject, const Table& columns, const Section& section) {
    std::set<Address> own, callees;
    if (const auto entry = section.routine.address; entry && subject.program().functions.contains(*entry)) {
        own = subject.program().own_instructions(*entry);
        callees = subject.program().callee_instructions(*entry);
    }
    Document unlisted;
    for (const auto& [address, mark] : section.marks) {
        if (own.contains(address) || callees.contains(address)) continue;
        for (const Text& note : mark.notes)
            unlisted.add_line(fmt::format("At {:#x}: {}", address, note.words), note.tone);
    }
    return as_html(section.remarks) + as_html(unlisted) + listing(subject, columns, section, "Listing", own) +
           listing(subject, columns, section, "Callees", callees);
}

} // namespace

std::string as_html(const Document& document) { return HtmlWriter()(document); }

std::optional<std::string> disassembly_at(const Subject& subject, Address address) {
    const lifter::Site* site = subject.program().find(address);
    return site != nullptr && site->instruction ? std::optional(site->instruction->text()) : std::nullopt;
}

void write_page(const std::filesystem::path& path, const Subject& subject, const Report& report) {
    const bool has_verdicts =
        std::ranges::any_of(report.sections, [](const Section& section) { return !section.verdict.words.empty(); });
    std::string summary = fmt::format("<tr><th>routine</th>{}{}</tr>\n", has_verdicts ? "<th>verdict</th>" : "",
                                      cells("th", report.columns, report.columns.header));
    std::string sections;
    for (std::size_t i = 0; i < report.sections.size(); ++i) {
        const Section& section = report.sections[i];
        const std::string name = escaped(section.routine.name());
        summary +=
            fmt::format("<tr><td><a href=\"#routine{}\">{}</a></td>{}{}</tr>\n", i, name,
                        has_verdicts ? element("td", section.verdict) : "", cells("td", report.columns, section.cells));
        sections += fmt::format("<h2 id=\"routine{}\">{} {}</h2>\n{}", i, name, element("span", section.verdict),
                                section_markup(subject, report.listing_columns, section));
    }
    const std::string title = fmt::format("podlift {}: {}", report.command, subject.image().path.filename().string());
    Document facts;
    facts.add_line("SHA-256 " + subject.image().sha256, Tone::faint);
    facts.add_line(report.fact, Tone::faint);
    write_file(path, fmt::format("{}{}\n{}\n{}<table>\n{}</table>\n{}</html>\n", head, element("title", title),
                                 element("h1", title), as_html(facts), summary, sections));
}

} // namespace podlift::harness
