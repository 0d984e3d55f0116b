#pragma once

#include <optional>
#include <span>

#include "harness/subject/port/edits/tokens.hpp"
#include "support/types.hpp"

namespace podlift::harness::edits {

// The indexes of tokens from `begin` up to `end`.
struct TokenRange {
    std::size_t begin = 0;
    std::size_t end = 0;
};

// A simple statement, an empty block, or the head of a compound statement, such as `if (x)`.
struct Statement {
    enum class Setting {
        in_block,
        alone,    // It is all the body of an if or a loop, without braces.
        after_do, // It is the condition, and so an expression.
        // These stand for the jump of a lifted branch, where that is only a brace. They are the condition's last
        // bracket.
        when_false,
        when_true,
    };

    TokenRange tokens;
    std::string text;            // its tokens; a goto has the place that it leads to, whatever the label is called
    std::string context;         // the heads and the case that it stands under
    const char* start = nullptr; // where a probe can stand
    Setting setting = Setting::in_block;
    bool leaves = false;           // it is a goto, a return, a break or a continue
    std::optional<Address> mark;   // if it is `at(ADDRESS)`
    std::vector<Address> leads_to; // the first mark after a goto's label, or in each block under a head
};

// The tokens with one space after each.
std::string text_of(std::span<const Token> tokens, TokenRange range);

// Gives the statements of the block that opens at this token, nested ones included, in the order of the text.
std::vector<Statement> statements_of_block(std::span<const Token> tokens, std::size_t brace);

// Gives the statements of the lambdas in a declaration.
std::vector<Statement> statements_within(std::span<const Token> tokens, TokenRange range);

} // namespace podlift::harness::edits
