#pragma once

#include <fmt/format.h>

#include <concepts>
#include <list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// A report is described once, as a Document, and written as text or as HTML.
namespace podlift::harness {

enum class Tone { plain, good, doubtful, broken, bad, faint };

// Words are always plain text. Each writer escapes what would mean something else to its reader.
struct Text {
    Text(std::string words = "", Tone tone = Tone::plain) : words(std::move(words)), tone(tone) {}
    Text(const char* words) : words(words) {}
    Text(std::unsigned_integral auto count) : words(std::to_string(count)) {}

    std::string words;
    Tone tone = Tone::plain;
};

using Row = std::vector<Text>;

struct Table {
    std::string alignment; // Each column has an l or an r.
    Row header;            // An empty header is left out.
    std::vector<Row> rows;
    std::size_t max_rows_in_text = ~std::size_t{0}; // A page shows all rows.
};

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

// Lays the rows out in columns as wide as their contents.
std::string table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "",
                  bool has_colour = false);

} // namespace podlift::harness
