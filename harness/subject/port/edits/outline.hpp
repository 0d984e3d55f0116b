#pragma once

#include <set>

#include "harness/subject/port/edits/statements.hpp"

namespace podlift::harness::edits {

// A function with its body, or any other declaration in a namespace or a class.
struct Definition {
    TokenRange tokens;
    std::string identity; // its scope and its text, without a function's body
    // The names through which code uses it. Constructors, operators and data members have their class's.
    // An operator outside a class has none.
    std::set<std::string_view> names;
    bool is_function = false;
    bool is_internal = false; // no other unit can call it
    std::vector<Statement> statements;
};

// The definitions of a preprocessed text, to which it refers.
class Outline {
public:
    explicit Outline(const Preprocessed& preprocessed);

    const std::vector<Token>& tokens() const { return tokens_; }
    const std::vector<Definition>& definitions() const { return definitions_; }
    const std::string& file_of(const Definition& definition) const { return *tokens_[definition.tokens.begin].file; }

private:
    PreprocessedLines lines_;
    std::vector<Token> tokens_;
    std::vector<Definition> definitions_;
};

} // namespace podlift::harness::edits
