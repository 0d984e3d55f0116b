#include "harness/report/document.hpp"

#include "support/printable.hpp"

namespace podlift::harness {

void Document::add(Part part) { parts.push_back(std::move(part)); }

void Document::add_line(const std::string& words, Tone tone) { add(Paragraph{{one_line(words), tone}}); }

Document& Document::indented() { return std::get<Document>(parts.emplace_back(Document{Role::indented})); }

Document& Document::page_only() { return std::get<Document>(parts.emplace_back(Document{Role::page_only})); }

void Document::add_remarks(const Heading& heading, const Document& remarks) {
    if (as_text(remarks).empty()) return;
    add(heading);
    indented().add(remarks);
    add(Gap{});
}

} // namespace podlift::harness
