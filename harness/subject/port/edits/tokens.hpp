#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/subject/port/preprocessed.hpp"

namespace podlift::harness::edits {

struct Token {
    std::string_view text; // within the preprocessed text
    const std::string* file = nullptr;
    int line = 0;
    std::size_t last = 0; // the index of the bracket that closes it, or else its own

    bool is_name() const;
    bool operator==(std::string_view other) const { return text == other; }
};

// The tokens of preprocessed C++, without those of system headers. They refer to the text and to its lines.
std::vector<Token> tokens_of(const PreprocessedLines& lines);

} // namespace podlift::harness::edits
