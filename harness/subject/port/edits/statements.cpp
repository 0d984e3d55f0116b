#include "harness/subject/port/edits/statements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace podlift::harness::edits {
namespace {

// These are the tokens of `at(ADDRESS);`.
constexpr std::size_t mark_length = 5;

bool has_mark(const Statement& statement) { return statement.mark.has_value(); }

// The text has been compiled, so this need only tell statements apart. It finds no errors.
class StatementReader {
public:
    explicit StatementReader(std::span<const Token> tokens) : tokens_(tokens) {}

    void read_block(std::size_t brace, const std::string& outer) {
        const std::size_t end = tokens_[brace].last;
        if (end == brace + 1) add({brace, end + 1}, outer, false).start = tokens_[end].text.data();
        std::string context = outer;
        for (std::size_t next = brace + 1; next < end;) {
            if (at(next) == "case" || at(next) == "default") {
                const std::size_t colon = find(":", next, end);
                context = outer + text_of(tokens_, {next, colon});
                next = colon + 1;
            } else {
                next = read_statement(next, end, context, false);
            }
        }
    }

    // Braces in an expression or a declaration hold code if they hold a semicolon, unless they are a class's.
    void read_nested(TokenRange range, const std::string& context) {
        bool expects_class_body = false;
        for (std::size_t i = range.begin; i < range.end; ++i) {
            if (at(i) == "struct" || at(i) == "class" || at(i) == "union") expects_class_body = true;
            if (at(i) == "requires") i = end_of_requirements(i);
            if (at(i) == "(" || at(i) == "=") expects_class_body = false;
            if (at(i) != "{" || std::exchange(expects_class_body, false) || !is_code(i)) continue;
            read_block(i, context + "{ ");
            i = tokens_[i].last;
        }
    }

    std::vector<Statement> finish() {
        // Moving a brace changes where control goes, as moving a label does.
        for (const auto& [jump, target] : jumps_by_braces_) {
            const auto marked =
                std::find_if(statements_.begin() + static_cast<long>(target), statements_.end(), has_mark);
            if (marked != statements_.end()) statements_[jump].text += fmt::format("to {:#x} ", *marked->mark);
        }
        std::vector<std::string> destinations(statements_.size());
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            const std::size_t first = statements_[i].tokens.begin;
            if (at(first) != "goto" || !labels_.contains(at(first + 1))) continue;
            for (std::size_t next = labels_.at(at(first + 1)); next < statements_.size(); ++next) {
                const Statement& following = statements_[next];
                destinations[i] += following.text;
                if (!following.mark) continue;
                statements_[i].leads_to = {*following.mark};
                break;
            }
        }
        for (std::size_t i = 0; i < statements_.size(); ++i) {
            if (!destinations[i].empty()) statements_[i].text = "goto " + destinations[i];
        }
        return std::move(statements_);
    }

private:
    std::string_view at(std::size_t index) const { return index < tokens_.size() ? tokens_[index].text : ""; }

    // Outside brackets. It gives `end` if there is none.
    std::size_t find(std::string_view text, std::size_t from, std::size_t end) const {
        while (from < end && at(from) != text) from = tokens_[from].last + 1;
        return std::min(from, end);
    }

    // What `requires (...) { ... }` lists looks like statements, but never runs.
    std::size_t end_of_requirements(std::size_t keyword) const {
        const std::size_t brace = at(keyword + 1) == "(" ? tokens_[keyword + 1].last + 1 : keyword + 1;
        return at(brace) == "{" ? tokens_[brace].last : keyword;
    }

    // A list of values holds semicolons only inside its lambdas.
    bool is_code(std::size_t brace) const {
        const std::size_t end = tokens_[brace].last;
        const std::string_view first = at(brace + 1);
        return find(";", brace + 1, end) != end || first == "if" || first == "for" || first == "while" ||
               first == "switch" || first == "try";
    }

    bool is_mark(std::size_t first) const {
        return at(first) == "at" && at(first + 1) == "(" && at(first + 3) == ")" && !tokens_[first + 2].is_name();
    }

    bool is_block_of_instructions(std::size_t brace) const {
        for (std::size_t i = brace; at(brace) == "{" && i < tokens_[brace].last; ++i) {
            if (is_mark(i)) return true;
        }
        return false;
    }

    Statement& add(TokenRange range, const std::string& context, bool is_alone) {
        const std::string_view first = at(range.begin);
        Statement statement{range, text_of(tokens_, range), context, std::to_address(first.begin()),
                            is_alone ? Statement::Setting::alone : Statement::Setting::in_block};
        statement.leaves = first == "goto" || first == "return" || first == "break" || first == "continue";
        if (range.end - range.begin == mark_length && is_mark(range.begin))
            last_mark_ = statement.mark = std::strtoul(std::string(at(range.begin + 2)).c_str(), nullptr, 0);
        return statements_.emplace_back(std::move(statement));
    }

    // These give the index of the token that follows.
    std::size_t read_statement(std::size_t first, std::size_t end, const std::string& context, bool is_alone) {
        if (first >= end) return end;
        const std::string_view word = at(first);
        if (word == "{") {
            read_block(first, context);
            return tokens_[first].last + 1;
        }
        if (word == "[" && at(first + 1) == "[" && at(tokens_[first].last + 1) != ";" &&
            at(first + 2).ends_with("likely"))
            return read_statement(tokens_[first].last + 1, end, context, is_alone);
        if (word == "case" || (tokens_[first].is_name() && at(first + 1) == ":")) {
            labels_[word] = statements_.size();
            return read_statement(find(":", first, end) + 1, end, context, is_alone);
        }
        if (word == "if" || word == "for" || word == "while" || word == "switch")
            return read_headed(first, end, context, is_alone);
        if (word == "do") return read_do(first, end, context, is_alone);
        if (word == "try") return read_try(first + 1, end, context);

        const TokenRange range{first, std::min(find(";", first, end) + 1, end)};
        if (word == "break") breaks_.push_back(statements_.size());
        add(range, context, is_alone);
        read_nested(range, context);
        return range.end;
    }

    // A changed condition is no change to the instructions under it, but the original must come to them.
    std::size_t read_headed(std::size_t first, std::size_t end, const std::string& context, bool is_alone) {
        const TokenRange head{first, tokens_[find("(", first, end)].last + 1};
        const std::size_t index = statements_.size();
        const std::string text = add(head, context, is_alone).text;
        const std::string inner =
            context +
            (is_block_of_instructions(head.end) ? fmt::format("{} {:#x} ", at(first), last_mark_.value_or(0)) : text);
        read_nested(head, context);
        const auto read_body = [&](std::size_t begin, const std::string& body_context) {
            const std::size_t body = statements_.size(), next = read_statement(begin, end, body_context, true);
            const auto marked =
                std::find_if(statements_.begin() + static_cast<long>(body), statements_.end(), has_mark);
            if (marked != statements_.end()) statements_[index].leads_to.push_back(*marked->mark);
            return next;
        };
        const bool is_lifted = is_block_of_instructions(head.end);
        if (at(first) != "if") {
            const std::size_t outer_breaks = breaks_.size(), next = read_body(head.end, inner);
            if (is_lifted && at(first) != "switch") lead_last_mark_to(index, statements_.size());
            lead_breaks_here(outer_breaks, is_lifted);
            return next;
        }
        const std::size_t skip = statements_.size();
        if (is_lifted) add({head.end - 1, head.end}, context, false).setting = Statement::Setting::when_false;
        std::size_t next = read_body(head.end, inner);
        const std::size_t end_of_then = statements_.size();
        if (is_lifted) jumps_by_braces_.emplace_back(skip, end_of_then);
        if (at(next) != "else") return next;
        next = read_body(next + 1, inner + "else ");
        if (is_lifted) lead_last_mark_to(statements_.size(), end_of_then);
        return next;
    }

    // The last mark before `end` is that of the jump which closes a block.
    void lead_last_mark_to(std::size_t target, std::size_t end) {
        while (end > 0 && !has_mark(statements_[end - 1])) --end;
        if (end > 0) jumps_by_braces_.emplace_back(end - 1, target);
    }

    void lead_breaks_here(std::size_t outer_breaks, bool is_lifted) {
        for (; breaks_.size() > outer_breaks; breaks_.pop_back()) {
            if (is_lifted) jumps_by_braces_.emplace_back(breaks_.back(), statements_.size());
        }
    }

    // The tail is `while (CONDITION);`, or `while (at(ADDRESS), CONDITION);`.
    std::size_t read_do(std::size_t first, std::size_t end, const std::string& context, bool is_alone) {
        const std::size_t index = statements_.size(), outer_breaks = breaks_.size();
        const bool is_lifted = is_block_of_instructions(first + 1);
        add({first, first + 1}, context, is_alone);
        const std::size_t bracket = read_statement(first + 1, end, context + "do ", true) + 1;
        std::size_t condition = bracket + 1;
        if (is_mark(condition) && at(condition + mark_length - 1) == ",") {
            add({condition, condition + mark_length}, context, false).setting = Statement::Setting::after_do;
            condition += mark_length;
        }
        add({condition, tokens_[bracket].last + 1}, context, false).setting = Statement::Setting::after_do;
        if (is_lifted) {
            jumps_by_braces_.emplace_back(statements_.size(), index);
            add({tokens_[bracket].last, tokens_[bracket].last + 1}, context, false).setting =
                Statement::Setting::when_true;
        }
        lead_breaks_here(outer_breaks, is_lifted);
        return std::min(find(";", bracket, end) + 1, end);
    }

    std::size_t read_try(std::size_t brace, std::size_t end, const std::string& context) {
        std::size_t next = read_statement(brace, end, context, false);
        while (at(next) == "catch") {
            const TokenRange head{next, tokens_[next + 1].last + 1};
            next = read_statement(head.end, end, context + text_of(tokens_, head), false);
        }
        return next;
    }

    std::span<const Token> tokens_;
    std::vector<Statement> statements_;
    std::optional<Address> last_mark_;
    std::map<std::string_view, std::size_t> labels_;                   // the statement that follows each
    std::vector<std::size_t> breaks_;                                  // whose loop or switch has not ended yet
    std::vector<std::pair<std::size_t, std::size_t>> jumps_by_braces_; // each from a statement to another
};

} // namespace

std::string text_of(std::span<const Token> tokens, TokenRange range) {
    std::string text;
    for (std::size_t i = range.begin; i < range.end; ++i) text.append(tokens[i].text).push_back(' ');
    return text;
}

std::vector<Statement> statements_of_block(std::span<const Token> tokens, std::size_t brace) {
    StatementReader reader(tokens);
    reader.read_block(brace, "");
    return reader.finish();
}

std::vector<Statement> statements_within(std::span<const Token> tokens, TokenRange range) {
    StatementReader reader(tokens);
    reader.read_nested(range, "");
    return reader.finish();
}

} // namespace podlift::harness::edits
