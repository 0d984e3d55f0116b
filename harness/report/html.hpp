#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/compare/bisection.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/report/html_pictures.hpp"
#include "harness/subject/subject.hpp"
#include "lifter/flow/assumption.hpp"

// The report of --html: one page that needs no other file and runs no script.
// A command fills in a Page. Every string in it is plain text, and stays text.
namespace podlift::harness::html {

enum class Tone { plain, good, doubtful, bad, faint };

struct Text {
    std::string words;
    Tone tone = Tone::plain;
};

struct Column {
    std::string heading;
    bool is_number = false;
};

// An instruction in a listing.
struct Line {
    std::string label; // if a function starts here
    std::string disassembly;
    Tone tone = Tone::plain;
    std::vector<std::string> cells; // under Section::columns
    std::vector<Text> notes;
};

using Listing = std::map<Address, Line>;

// How a case went wrong.
struct Comparison {
    std::string introduction;
    std::string expected_side, actual_side; // headings, such as "unicorn" and "port"
    std::vector<Difference> differences;
    std::optional<Bisection> bisection;
    std::vector<FramePair> frames;
};

// What the page says of one routine.
struct Section {
    std::string name;
    Text verdict;                   // may be empty
    std::vector<std::string> cells; // under Page::columns
    std::vector<Text> remarks;      // a paragraph each, with its line breaks kept
    std::optional<Comparison> comparison;
    std::vector<Column> columns; // of the listings, between the disassembly and the notes
    Listing own, callees;

    // Null if neither listing has the instruction.
    Line* line_at(Address address);
    // A note on an instruction that is not listed becomes a remark.
    void add_note(Address address, Text note);
};

struct Page {
    std::string title;
    std::vector<std::string> facts; // under the title
    std::vector<Column> columns;    // of the summary, after the name and the verdict
    std::vector<Section> sections;
};

// A page without sections, which names the command and the binary.
Page page_for(const Subject& subject, const std::string& command);

// The routine's name and its listings, with nothing marked.
Section section_for(const Subject& subject, const Routine& routine);

Text verdict_of(Verdict verdict);

void add_assumptions(Section& section, const std::vector<lifter::Assumption>& assumes);

// Marks each line of the listings as reached or not.
void mark_coverage(Section& section, const std::set<Address>& reached);

// The same page gives the same file. Throws Error if it cannot be written.
void write_page(const std::filesystem::path& path, const Page& page);

} // namespace podlift::harness::html
