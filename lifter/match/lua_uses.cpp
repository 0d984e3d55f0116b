#include "lifter/match/lua_uses.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "lifter/manifest/lua_tokens.hpp"

namespace podlift::lifter::match {
namespace {

using Token = LuaToken;

// Sorts a chunk's mentions into its outermost named functions and the rest.
class Reader {
public:
    Reader(const Script& script, LuaUses& outside, std::map<std::string, LuaUses>* functions)
        : tokens_(lua_tokens_of(script.text)), outside_(outside), functions_(functions) {
        std::erase_if(tokens_, [](const Token& token) { return token.kind == Token::Kind::blank; });
    }

    void read() {
        for (; at_ < tokens_.size(); ++at_) {
            const Token& token = tokens_[at_];
            if (token.kind == Token::Kind::string) uses_->strings.insert(token.text);
            if (token.kind == Token::Kind::number) {
                const int base = token.text.find_first_of("xX") == 1 ? 16 : 10;
                uses_->numbers.insert(std::strtoull(token.text.c_str(), nullptr, base));
            }
            if (token.is("{") || token.is("(") || token.is("[")) blocks_.back().open_brackets += token.text;
            if ((token.is("}") || token.is(")") || token.is("]")) && !blocks_.back().open_brackets.empty())
                blocks_.back().open_brackets.pop_back();
            if (token.kind == Token::Kind::name) read_word(token);
        }
    }

private:
    struct Block {
        std::set<std::string> locals;
        std::string open_brackets;
    };

    const Token& peek(long distance) const {
        static const Token none;
        return at_ + distance < tokens_.size() ? tokens_[at_ + distance] : none;
    }

    void read_word(const Token& token) {
        if (token.is("function")) return read_function_head();
        if (token.is("local") && !peek(1).is("function")) return read_locals();
        if ((token.is("end") || token.is("until") || token.is("else") || token.is("elseif")) && blocks_.size() > 1) {
            blocks_.pop_back();
            if (blocks_.size() == 1) uses_ = &outside_;
        }
        if (token.is("do") || token.is("then") || token.is("else") || token.is("repeat")) blocks_.emplace_back();
        read_name(token.text);
    }

    void read_name(const std::string& name) {
        if (peek(-1).is(".") || peek(-1).is(":")) {
            const bool has_table = peek(-1).is(".") && peek(-2).kind == Token::Kind::name && !is_local(peek(-2).text);
            uses_->paths.insert((has_table ? peek(-2).text : "") + "." + name);
            if (peek(-2).is("routine")) uses_->strings.insert(name);
        } else if (!peek(1).is("=")) {
            uses_->paths.insert(name);
            if (!peek(1).is(".") && !peek(1).is(":")) uses_->paths.insert(name + ".");
            if (!is_local(name)) uses_->variables.insert(name);
        }
    }

    bool is_local(const std::string& name) const {
        return std::ranges::any_of(blocks_, [&](const Block& block) { return block.locals.contains(name); });
    }

    // In `local pitch = pitch` the second is the global, so a name that comes again at once still counts.
    void read_locals() {
        std::vector<std::string> names;
        do {
            names.push_back(peek(1).text);
            at_ += 2;
        } while (peek(0).is(","));
        --at_;
        for (long ahead = 2; peek(1).is("=") && ahead < 12; ++ahead) {
            const Token& token = peek(ahead);
            const bool is_operand = peek(ahead - 1).kind == Token::Kind::sign && !peek(ahead - 1).is(")");
            if (token.kind != Token::Kind::name || peek(ahead - 1).is(".")) continue;
            if (!is_operand) break; // The next statement has begun.
            if (std::ranges::count(names, token.text) != 0 && !is_local(token.text))
                uses_->variables.insert(token.text);
        }
        blocks_.back().locals.insert(names.begin(), names.end());
    }

    void read_function_head() {
        std::vector<std::string> path;
        if (peek(-1).is("=") && peek(-2).kind == Token::Kind::name && blocks_.back().open_brackets.empty() &&
            !peek(-3).is(","))
            path = peek(-3).is(".") ? std::vector{peek(-4).text, peek(-2).text} : std::vector{peek(-2).text};
        for (++at_; at_ < tokens_.size() && !peek(0).is("("); ++at_) {
            if (peek(0).kind == Token::Kind::name) path.push_back(peek(0).text);
        }
        // Metamethods are called without being named.
        if (functions_ != nullptr && blocks_.size() == 1 && !path.empty() && !path.back().starts_with("__"))
            uses_ = &(*functions_)[path.size() == 1 ? path[0] : path.end()[-2] + "." + path.back()];
        blocks_.emplace_back();
        for (; at_ < tokens_.size() && !peek(0).is(")"); ++at_) blocks_.back().locals.insert(peek(0).text);
    }

    std::vector<Token> tokens_;
    std::size_t at_ = 0;
    LuaUses& outside_;
    std::map<std::string, LuaUses>* functions_;
    LuaUses* uses_ = &outside_;
    std::vector<Block> blocks_{1};
};

bool names_function(const std::set<std::string>& paths, const std::string& function) {
    const std::size_t dot = function.find('.');
    if (dot == std::string::npos) return paths.contains(function);
    return paths.contains(function) || paths.contains(function.substr(dot)) ||
           paths.contains(function.substr(0, dot + 1));
}

} // namespace

void LuaUses::merge(const LuaUses& other) {
    variables.insert(other.variables.begin(), other.variables.end());
    strings.insert(other.strings.begin(), other.strings.end());
    numbers.insert(other.numbers.begin(), other.numbers.end());
    paths.insert(other.paths.begin(), other.paths.end());
}

LuaIndex::LuaIndex(const std::vector<Script>& libraries) {
    for (const Script& library : libraries) Reader(library, always_, &functions_).read();
}

LuaUses LuaIndex::uses_of(const RoutineEntry& entry) const {
    LuaUses uses = always_;
    if (entry.setup) Reader(*entry.setup, uses, nullptr).read();
    if (entry.inputs) Reader(*entry.inputs, uses, nullptr).read();
    std::set<std::string> reached;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
        for (const auto& [name, own] : functions_) {
            if (!names_function(uses.paths, name) || !reached.insert(name).second) continue;
            uses.merge(own);
            has_grown = true;
        }
    }
    return uses;
}

} // namespace podlift::lifter::match
