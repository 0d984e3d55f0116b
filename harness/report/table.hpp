#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace podlift::harness {

enum class Tone { plain, good, doubtful, broken, bad, faint };

// Words are always plain text. Each writer escapes what would mean something else to its reader.
struct Text {
    Text(std::string words = "", Tone tone = Tone::plain) : words(std::move(words)), tone(tone) {}
    Text(const char* words) : words(words) {}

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

// Lays the rows out in columns as wide as their contents.
std::string table(const std::vector<Row>& rows, std::string_view alignment, std::string_view indent = "",
                  bool has_colour = false);

} // namespace podlift::harness
