#pragma once

#include <fmt/format.h>

#include <list>
#include <string>
#include <variant>
#include <vector>

#include "harness/report/table.hpp"

// A report is described once, as a Document, and written as text or as HTML.
namespace podlift::harness {

// A paragraph keeps its line breaks.
struct Paragraph {
    Text text;
};

struct Heading {
    std::string words;
    Text verdict; // Most headings have none.
};

// Code is source or disassembly, which keeps its spacing.
struct Code {
    std::vector<Text> lines;
};

struct Picture {
    std::string caption, url;
    unsigned width = 0, height = 0; // A page shows it at this size.
};

// Pictures stand side by side on a page, and text leaves them out.
using Pictures = std::vector<Picture>;

// Text gets an empty line here. A page has margins instead.
struct Gap {};

struct Document {
    enum class Role { plain, indented, page_only };
    struct Part;

    void add(Part part);

    // Adds a paragraph of one line, whatever the names in it hold.
    template <class... Args>
    void say(fmt::format_string<Args...> format, Args&&... args) {
        add_line(fmt::format(format, std::forward<Args>(args)...));
    }
    void add_line(const std::string& words, Tone tone = Tone::plain);

    // Both add a document within this one, and give it to be filled in.
    Document& indented();
    Document& page_only();

    // Adds the heading and the indented remarks, unless text would show none of them.
    void add_remarks(const Heading& heading, const Document& remarks);

    Role role = Role::plain;
    std::list<Part> parts;
};

struct Document::Part : std::variant<Paragraph, Heading, Code, Table, Pictures, Gap, Document> {
    using variant::variant;
};

// Colour is given to verdicts: those of headings, and the cells of tables that have a tone.
std::string as_text(const Document& document, bool has_colour = false);

// Gives markup for the body of a page.
std::string as_html(const Document& document);

} // namespace podlift::harness
