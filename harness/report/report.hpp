#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "harness/report/document.hpp"
#include "harness/subject/subject.hpp"

// A command that has --html describes its findings as a Report. The page needs no other file and runs no script.
// That page has a summary, and for each routine the remarks that the terminal gets too, and a listing.
namespace podlift::harness {

// A listing shows a mark beside its instruction.
struct Mark {
    Tone tone = Tone::plain;
    Row cells; // The cells stand under Report::listing_columns.
    std::vector<Text> notes;
};

struct Section {
    const ListedRoutine& routine;
    Text verdict; // Some commands give no verdict.
    Row cells;    // The cells stand under Report::columns.
    Document remarks;
    std::map<Address, Mark> marks;            // A note on an instruction that is not listed becomes a remark.
    std::optional<std::set<Address>> reached; // Without this, the listing shows no coverage.
};

struct Report {
    std::string command;
    Table columns;         // The page's summary has these columns after the routine and its verdict.
    Table listing_columns; // A listing has these columns between the disassembly and the notes.
    std::string fact;      // A fact, if there is one, stands under the page's title.
    std::vector<Section> sections;
    Document text; // The terminal gets this, unless the command prints each section as it comes.
};

std::optional<std::string> disassembly_at(const Subject& subject, Address address);

// The same report gives the same file. Throws Error if it cannot be written.
void write_page(const std::filesystem::path& path, const Subject& subject, const Report& report);

} // namespace podlift::harness
