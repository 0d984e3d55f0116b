#include "harness/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/files.hpp"

namespace podlift::harness::html {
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

const char* class_of(Tone tone) {
    constexpr const char* classes[] = {"", R"( class="good")", R"( class="doubtful")", R"( class="bad")",
                                       R"( class="faint")"};
    return classes[static_cast<int>(tone)];
}

std::string element(std::string_view tag, const Text& text) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, class_of(text.tone), escaped(text.words));
}

// Text of several lines has been laid out for a terminal, as a table or a compiler's message is.
std::string paragraph(const Text& text) {
    return element(text.words.find('\n') == std::string::npos ? "p" : "pre", text) + "\n";
}

std::string cell(std::string_view tag, const Column& column, std::string_view words) {
    return fmt::format("<{0}{1}>{2}</{0}>", tag, column.is_number ? R"( class="number")" : "", escaped(words));
}

std::string headings(const std::vector<Column>& columns) {
    std::string markup;
    for (const Column& column : columns) markup += cell("th", column, column.heading);
    return markup;
}

std::string cells(const std::vector<Column>& columns, const std::vector<std::string>& values) {
    std::string markup;
    for (std::size_t i = 0; i < columns.size(); ++i)
        markup += cell("td", columns[i], i < values.size() ? values[i] : "");
    return markup;
}

std::string summary(const Page& page) {
    const bool has_verdicts =
        std::ranges::any_of(page.sections, [](const Section& section) { return !section.verdict.words.empty(); });
    std::string markup = fmt::format("<table>\n<tr><th>routine</th>{}{}</tr>\n", has_verdicts ? "<th>verdict</th>" : "",
                                     headings(page.columns));
    for (std::size_t i = 0; i < page.sections.size(); ++i) {
        const Section& section = page.sections[i];
        markup += fmt::format("<tr><td><a href=\"#routine{}\">{}</a></td>{}{}</tr>\n", i, escaped(section.name),
                              has_verdicts ? element("td", section.verdict) : "", cells(page.columns, section.cells));
    }
    return markup + "</table>\n";
}

std::string differences_table(const Comparison& sides, const std::vector<Difference>& differences) {
    const std::vector<Column> columns{{""}, {sides.expected_side}, {sides.actual_side}};
    std::string markup = fmt::format("<table class=\"code\">\n<tr>{}</tr>\n", headings(columns));
    for (const Difference& each : differences)
        markup += fmt::format("<tr>{}</tr>\n", cells(columns, {each.what, each.oracle, each.port}));
    return markup + "</table>\n";
}

std::string chain_markup(const std::vector<Link>& chain) {
    const std::vector<Column> columns{
        {"address"}, {"instruction"}, {"run", true}, {"it read"}, {"of that, from the case"}};
    std::string markup =
        fmt::format("<h3>The instructions behind it, the last first</h3>\n<table class=\"code\">\n<tr>{}</tr>\n",
                    headings(columns));
    for (const Link& link : chain) {
        markup += fmt::format("<tr>{}</tr>\n",
                              cells(columns, {hex(link.address), link.disassembly, std::to_string(link.execution),
                                              fmt::format("{}", fmt::join(link.inputs, ", ")),
                                              fmt::format("{}", fmt::join(link.from_case, ", "))}));
    }
    return markup + "</table>\n";
}

std::string lookalike_markup(const Lookalike& slip) {
    return paragraph(
        {fmt::format("The original gives the port's {} if “{}” at {:#x} {}.",
                     slip.is_exact ? "whole result" : "first wrong value", slip.disassembly, slip.address, slip.what),
         Tone::bad});
}

std::string bisection_markup(const Comparison& comparison, const Bisection& bisection) {
    std::string markup = bisection.is_of_hand_port ? "<h3>The instruction that produced the first wrong value</h3>\n"
                                                   : "<h3>The first instruction that differs</h3>\n";
    if (!bisection.culprit) return markup + paragraph({bisection.reason});
    const Culprit& culprit = *bisection.culprit;
    markup += paragraph({fmt::format("It is {:#x}, in its run number {}, at step {}.", culprit.address,
                                     culprit.execution, culprit.step)});
    markup += "<pre>";
    for (const std::string& line : culprit.history) markup += element("span", {line, Tone::faint}) + "\n";
    markup += element("b", {fmt::format("{:#x}  {}", culprit.address, culprit.disassembly), Tone::bad}) + "</pre>\n";
    if (!culprit.inputs.empty()) markup += paragraph({fmt::format("It read {}.", fmt::join(culprit.inputs, ", "))});
    if (culprit.reads_undefined_flag) {
        markup += paragraph(
            {"One of those flags is undefined here, so the original depends on the processor.", Tone::doubtful});
    }
    markup += differences_table(comparison, culprit.results);
    if (const auto& line = bisection.line)
        markup += element("pre", {fmt::format("{}:{}:\n{}", line->file, line->number, line->text)}) + "\n";
    if (!bisection.chain.empty()) markup += chain_markup(bisection.chain);
    for (const Lookalike& slip : bisection.lookalikes) markup += lookalike_markup(slip);
    return markup;
}

// A small frame is enlarged by whole factors, so that single pixels can be seen. A span kernel's frame has only a few
// long rows: those get the page's width, and are stretched.
std::string figure(const FrameShape& shape, const std::string& caption, const std::string& url) {
    constexpr u32 comfortable_side = 380, page_width = 1280, least_height = 48, max_zoom = 16;
    const bool is_strip = shape.width >= 8 * shape.height;
    const u32 room = is_strip ? page_width : comfortable_side;
    const u32 across = std::clamp(room / std::max(shape.width, shape.height), 1U, max_zoom);
    const u32 down = std::clamp(least_height / shape.height, across, max_zoom);
    return fmt::format(R"(<figure>{0}<img alt="{1}" width="{2}" style="aspect-ratio: {2} / {3}" src="{4}"></figure>)",
                       element("figcaption", {caption}), escaped(caption), shape.width * across, shape.height * down,
                       url) +
           "\n";
}

std::string frame_markup(const Comparison& sides, const FramePair& frame) {
    const FrameShape& shape = frame.shape;
    const FramePictures pictures = draw(frame);
    const std::string heading = fmt::format("{} ({} × {}, {})", frame.name, shape.width, shape.height,
                                            pixel_format_names[static_cast<int>(shape.format)]);
    return element("h3", {heading}) + "\n" + paragraph({pictures.summary}) + "<div class=\"frames\">\n" +
           figure(shape, fmt::format("expected ({})", sides.expected_side), pictures.expected) +
           figure(shape, fmt::format("actual ({})", sides.actual_side), pictures.actual) +
           figure(shape, "difference", pictures.difference) + "</div>\n";
}

std::string comparison_markup(const Comparison& comparison) {
    std::string markup = paragraph({comparison.introduction}) + differences_table(comparison, comparison.differences);
    if (comparison.bisection) markup += bisection_markup(comparison, *comparison.bisection);
    for (const FramePair& frame : comparison.frames) markup += frame_markup(comparison, frame);
    return markup;
}

std::string line_markup(const std::vector<Column>& columns, Address address, const Line& line) {
    std::string markup, notes;
    if (!line.label.empty()) {
        markup = fmt::format("<tr class=\"label\"><td colspan=\"{}\">{}:</td></tr>\n", columns.size() + 3,
                             escaped(line.label));
    }
    for (const Text& note : line.notes) notes += element("div", note);
    return markup + fmt::format("<tr{}><td>{:#x}</td><td>{}</td>{}<td class=\"notes\">{}</td></tr>\n",
                                class_of(line.tone), address, escaped(line.disassembly), cells(columns, line.cells),
                                notes);
}

// One with nothing to point out is folded.
std::string listing_markup(const std::string& name, const std::vector<Column>& columns, const Listing& listing) {
    if (listing.empty()) return "";
    std::string rows;
    bool has_remark = false, has_culprit = false;
    for (const auto& [address, line] : listing) {
        rows += line_markup(columns, address, line);
        has_remark |= !line.notes.empty() || !line.cells.empty();
        has_culprit |= line.tone == Tone::bad;
    }
    const bool is_open = has_culprit || (has_remark && listing.size() <= longest_open_listing);
    return fmt::format(
        "<details{}><summary>{}: {} instructions</summary>\n<table class=\"code\">\n"
        "<tr><th>address</th><th>instruction</th>{}<th></th></tr>\n{}</table></details>\n",
        is_open ? " open" : "", name, listing.size(), headings(columns), rows);
}

std::string section_markup(const Section& section, std::size_t number) {
    std::string markup = fmt::format("<h2 id=\"routine{}\">{} {}</h2>\n", number, escaped(section.name),
                                     element("span", section.verdict));
    for (const Text& remark : section.remarks) markup += paragraph(remark);
    if (section.comparison) markup += comparison_markup(*section.comparison);
    return markup + listing_markup("Listing", section.columns, section.own) +
           listing_markup("Callees", section.columns, section.callees);
}

} // namespace

void write_page(const std::filesystem::path& path, const Page& page) {
    std::string markup = fmt::format("{}{}\n{}\n", head, element("title", {page.title}), element("h1", {page.title}));
    for (const std::string& fact : page.facts) markup += paragraph({fact, Tone::faint});
    markup += summary(page);
    for (std::size_t i = 0; i < page.sections.size(); ++i) markup += section_markup(page.sections[i], i);
    write_file(path, markup + "</html>\n");
}

} // namespace podlift::harness::html
