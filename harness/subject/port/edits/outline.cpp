#include "harness/subject/port/edits/outline.hpp"

#include <algorithm>

namespace podlift::harness::edits {
namespace {

struct Scope {
    std::string path;
    std::string_view class_name; // empty in a namespace
    bool is_internal = false;
};

// What a declaration has shown up to some token.
struct Head {
    std::set<std::string_view> names;
    std::string_view class_name; // of the class that it defines
    bool is_class = false;
    bool is_specialisation = false;
    bool is_enum = false;
    bool is_static = false;
    bool is_operator = false;
    bool has_parameters = false;
    bool has_member_initialisers = false;
    bool is_in_initialiser = false;
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

// The parentheses after these words hold no parameters.
bool is_specifier(std::string_view word) {
    return is_one_of(word,
                     {"__attribute__", "alignas", "decltype", "explicit", "noexcept", "requires", "static_assert"});
}

class DefinitionReader {
public:
    DefinitionReader(std::span<const Token> tokens, std::vector<Definition>& found) : tokens_(tokens), found_(found) {}

    void read_scope(TokenRange range, const Scope& scope) {
        for (std::size_t next = range.begin; next < range.end;) {
            if (at(next) == ";") {
                ++next;
            } else if (is_one_of(at(next), {"public", "protected", "private"})) {
                next += 2;
            } else {
                next = read_definition({next, range.end}, scope);
            }
        }
    }

private:
    std::string_view at(std::size_t index) const { return index < tokens_.size() ? tokens_[index].text : ""; }

    // It gives the index of the token that follows.
    std::size_t read_definition(TokenRange range, const Scope& scope) {
        Head head;
        for (std::size_t i = range.begin; i < range.end; i = note(i, range.end, head)) {
            if (at(i) == ";") {
                add_declaration({range.begin, i + 1}, head, scope);
                return i + 1;
            }
            if (at(i) == "{" && !head.is_in_initialiser && read_braces({range.begin, i}, head, scope))
                return end_of_handlers(tokens_[i].last + 1);
        }
        return range.end;
    }

    // Takes in the token at `i` with all that belongs to it, and gives the index of the next.
    std::size_t note(std::size_t i, std::size_t end, Head& head) const {
        const std::string_view word = at(i);
        if (word == "," && !head.has_parameters) head.is_in_initialiser = false;
        if (word == "=") head.is_in_initialiser = true;
        if (word == "<" && i > 0 && tokens_[i - 1].is_name()) return end_of_template_arguments(i, end);
        if (head.is_in_initialiser) return tokens_[i].last + 1;

        if (word == "operator") {
            head.is_operator = head.has_parameters = true;
            if (i >= 2 && at(i - 1) == "::" && tokens_[i - 2].is_name()) head.names.insert(at(i - 2));
            for (i += 2; i < end && !is_one_of(at(i), {"(", ";"});) ++i;
            return i;
        }
        if (word == ":" && head.has_parameters) head.has_member_initialisers = true;
        if (word == "static") head.is_static = true;
        if (word == "enum") head.is_enum = true;
        if (is_one_of(word, {"struct", "class", "union"}) && !head.is_enum) head.is_class = true;
        if (word == "{" && head.is_enum) note_enumerators(i, head);
        if (tokens_[i].is_name() && !head.has_parameters && !is_specifier(word)) note_name(i, head);
        return tokens_[i].last + 1;
    }

    void note_name(std::size_t i, Head& head) const {
        const std::string_view word = at(i), next = at(i + 1);
        if (head.is_class && head.class_name.empty() && !is_one_of(word, {"struct", "class", "union"})) {
            head.class_name = word;
            head.is_specialisation = next == "<";
        }
        if (next == "(" && is_one_of(at(i + 2), {"*", "&"})) {
            head.names.insert(at(i + 3)); // a pointer to a function
        } else if (next == "(" || (next == "<" && at(end_of_template_arguments(i + 1, tokens_.size())) == "(")) {
            head.names = {word};
            head.has_parameters = true;
        } else if (is_one_of(next, {"=", ";", ",", "{"}) || (next == "[" && at(i + 2) != "[")) {
            head.names.insert(word);
        }
    }

    void note_enumerators(std::size_t brace, Head& head) const {
        for (std::size_t i = brace + 1; i < tokens_[brace].last; i = tokens_[i].last + 1) {
            if (is_one_of(at(i - 1), {"{", ","})) head.names.insert(at(i));
        }
    }

    // A `<` that nothing closes was a comparison.
    std::size_t end_of_template_arguments(std::size_t open, std::size_t end) const {
        int depth = 0;
        for (std::size_t i = open; i < end && at(i) != ";"; i = tokens_[i].last + 1) {
            if (at(i) == "<") ++depth;
            if (at(i) == ">" && --depth == 0) return i + 1;
        }
        return open + 1;
    }

    // A function may have a try block for its body.
    std::size_t end_of_handlers(std::size_t next) const {
        while (at(next) == "catch") next = tokens_[tokens_[next + 1].last + 1].last + 1;
        return next;
    }

    // False if the braces after the head are only a part of a declaration.
    bool read_braces(TokenRange range, const Head& head, const Scope& scope) {
        const std::size_t brace = range.end;
        const TokenRange inside{brace + 1, tokens_[brace].last};
        const std::string identity = scope.path + text_of(tokens_, range);
        if (brace == range.begin) return false;
        if (at(range.begin) == "namespace" || at(range.begin + 1) == "namespace" || at(brace - 1).ends_with('"')) {
            read_scope(inside, {identity, "", scope.is_internal || at(brace - 1) == "namespace"});
        } else if (head.has_parameters) {
            if (head.has_member_initialisers && !is_one_of(at(brace - 1), {")", "}"})) return false;
            add_function({range.begin, inside.end + 1}, brace, identity, head, scope);
        } else if (head.is_class) {
            found_.push_back({range, identity, {head.class_name}});
            // The members of two specialisations may be declared in the same words.
            const std::string path = head.is_specialisation ? identity : scope.path + std::string(head.class_name);
            read_scope(inside, {path + "::", head.class_name, scope.is_internal});
        } else {
            return false;
        }
        return true;
    }

    void add_function(TokenRange range, std::size_t brace, const std::string& identity, const Head& head,
                      const Scope& scope) {
        const bool is_member = !scope.class_name.empty();
        Definition function{range,
                            identity,
                            head.names,
                            true,
                            scope.is_internal || (head.is_static && !is_member),
                            statements_of_block(tokens_, brace)};
        if (head.is_operator && is_member) function.names = {scope.class_name};
        found_.push_back(std::move(function));
    }

    void add_declaration(TokenRange range, const Head& head, const Scope& scope) {
        Definition declaration{range, scope.path + text_of(tokens_, range), head.names};
        declaration.is_internal = scope.is_internal || head.is_static;
        declaration.statements = statements_within(tokens_, range);
        const bool is_alias = at(range.begin) == "using";
        if (is_alias && !head.is_in_initialiser) return; // it only makes other names visible
        if (!scope.class_name.empty() && !head.is_enum && !is_alias && !head.has_parameters) {
            if (!head.is_static) declaration.names.clear();
            declaration.names.insert(scope.class_name);
        }
        if (!declaration.names.empty()) found_.push_back(std::move(declaration));
    }

    std::span<const Token> tokens_;
    std::vector<Definition>& found_;
};

} // namespace

Outline::Outline(const Preprocessed& preprocessed) : lines_(preprocessed), tokens_(tokens_of(lines_)) {
    DefinitionReader(tokens_, definitions_).read_scope({0, tokens_.size()}, {});
}

} // namespace podlift::harness::edits
