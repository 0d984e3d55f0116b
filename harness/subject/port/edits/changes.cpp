#include "harness/subject/port/edits/changes.hpp"

#include <algorithm>
#include <utility>

#include "harness/subject/port/compiler.hpp"
#include "harness/subject/port/edits/difference.hpp"

namespace podlift::harness::edits {
namespace {

using Names = std::set<std::string_view>;

std::optional<Address> first_mark_of(const Definition& definition) {
    const auto found =
        std::ranges::find_if(definition.statements, [](const Statement& each) { return each.mark.has_value(); });
    return found == definition.statements.end() ? std::nullopt : found->mark;
}

// A member of an object is another thing than a constant of the same name.
bool mentions(const Outline& unit, TokenRange range, const Names& names) {
    const std::vector<Token>& tokens = unit.tokens();
    for (std::size_t i = range.begin; i < range.end && !names.empty(); ++i) {
        const bool is_member = i > 0 && (tokens[i - 1] == "." || tokens[i - 1] == "->");
        if (!is_member && names.contains(tokens[i].text)) return true;
    }
    return false;
}

// The names whose meaning the user has changed.
class ChangedNames {
public:
    // The library cannot see what the rest of the port declares.
    const Names& seen_from(const std::string& file) const { return is_library_file(file) ? of_library_ : all_; }

    // False if nothing is new.
    bool add(const Names& names, const std::string& file) {
        const std::size_t before = all_.size() + of_library_.size();
        all_.insert(names.begin(), names.end());
        if (is_library_file(file)) of_library_.insert(names.begin(), names.end());
        return all_.size() + of_library_.size() != before;
    }

private:
    Names all_, of_library_;
};

// Neither a function that only runs with the port nor the declaration of a function does.
bool gives_a_constant(const Definition& definition, const Names& functions) {
    const auto has = [&](const char* text) { return definition.identity.find(text) != std::string::npos; };
    if (definition.is_function) return has("constexpr ") || has("consteval ");
    return has(" = ") || !has(" ( ") || !(has("void ") || functions.contains(*definition.names.begin()));
}

// A constant changes with its own text, with the constants that it mentions, and with a function that computes it.
ChangedNames changed_names_of(const Outline& unit, const std::set<const Definition*>& edited) {
    Names functions;
    for (const Definition& definition : unit.definitions()) {
        if (definition.is_function) functions.insert(definition.names.begin(), definition.names.end());
    }
    ChangedNames constants, everything;
    for (bool has_grown = true; std::exchange(has_grown, false);) {
        for (const Definition& definition : unit.definitions()) {
            const std::string& file = unit.file_of(definition);
            if (!edited.contains(&definition) && !mentions(unit, definition.tokens, everything.seen_from(file)))
                continue;
            if (!gives_a_constant(definition, functions)) continue;
            has_grown |= everything.add(definition.names, file);
            if (!definition.is_function) constants.add(definition.names, file);
        }
    }
    return constants;
}

// The name in a statement such as `const u32 limit = 5;`.
std::optional<std::string_view> declared_by(const Statement& statement, const std::vector<Token>& tokens) {
    const Token& first = tokens[statement.tokens.begin];
    if (statement.leaves || !first.is_name()) return std::nullopt;
    for (std::size_t i = statement.tokens.begin + 1; i + 1 < statement.tokens.end && tokens[i] != "("; ++i) {
        if (tokens[i] == "=" || tokens[i] == ".") break;
        const bool follows_type = tokens[i - 1].is_name() || tokens[i - 1] == "&" || tokens[i - 1] == ">";
        const Token& next = tokens[i + 1];
        if (follows_type && tokens[i].is_name() && (next == "=" || next == "{" || next == "[" || next == ";"))
            return tokens[i].text;
    }
    return std::nullopt;
}

std::vector<ChangedStatement> list_changes(const Outline& unit, const Definition& definition,
                                           const FunctionDifference& difference, const Names& changed_names) {
    std::vector<ChangedStatement> changes;
    Names changed_locals;
    const auto has_changed_name = [&](const Statement& statement) {
        return mentions(unit, statement.tokens, changed_names) || mentions(unit, statement.tokens, changed_locals);
    };
    const auto add = [&](std::size_t index, Change::Kind kind, std::optional<Address> address) {
        const Statement& statement = definition.statements[index];
        const Token& first = unit.tokens()[statement.tokens.begin];
        const Change change{*first.file,
                            first.line,
                            kind,
                            address,
                            index,
                            statement.text.find("flags ") != std::string::npos,
                            has_changed_name(statement) ? "" : text_of(unit.tokens(), statement.tokens),
                            statement.leads_to};
        changes.push_back({change, &statement});
    };
    std::optional<Address> address;
    for (std::size_t i = 0; i < definition.statements.size(); ++i) {
        const Statement& statement = definition.statements[i];
        if (statement.mark) address = statement.mark;
        const bool is_edited = difference.changed.contains(i);
        if (is_edited || has_changed_name(statement)) {
            using enum Statement::Setting;
            const bool is_jump = statement.setting == when_false || statement.setting == when_true;
            add(i, is_jump ? Change::Kind::jump : Change::Kind::statement, address);
        } else if (difference.witnesses.contains(i)) {
            add(i, Change::Kind::witness, address);
        }
        if (const auto name = is_edited ? declared_by(statement, unit.tokens()) : std::nullopt)
            changed_locals.insert(*name);
    }
    for (const auto& [lost, nearest] : difference.lost) add(nearest, Change::Kind::lost, lost);
    return changes;
}

} // namespace

Baseline::Baseline(const Outline& outline, const std::set<std::string>& files) : outline_(outline) {
    for (const Definition& definition : outline.definitions()) {
        if (!files.contains(outline.file_of(definition))) continue;
        by_identity_.emplace(definition.identity, &definition);
        if (const auto mark = first_mark_of(definition)) by_first_mark_.emplace(*mark, &definition);
    }
}

// A lifted function keeps its marks when it is renamed. Several files may have one, if another lift divided them so.
const Definition* Baseline::counterpart_of(const Definition& definition, const std::string& file) const {
    const auto best_of = [&](const auto& candidates) {
        const Definition* best = nullptr;
        for (auto each = candidates.first; each != candidates.second; ++each) {
            if (best == nullptr || outline_.file_of(*each->second) == file) best = each->second;
        }
        return best;
    };
    if (const Definition* same = best_of(by_identity_.equal_range(definition.identity))) return same;
    const auto mark = first_mark_of(definition);
    return mark ? best_of(by_first_mark_.equal_range(*mark)) : nullptr;
}

ChangesByDefinition Baseline::changes_in(const Outline& unit) const {
    std::map<const Definition*, FunctionDifference> differences;
    std::set<const Definition*> edited;
    for (const Definition& definition : unit.definitions()) {
        const Definition* const lifted = counterpart_of(definition, unit.file_of(definition));
        const FunctionDifference& difference = differences[&definition] = compare_functions(
            definition.statements, lifted == nullptr ? std::span<const Statement>() : lifted->statements);
        if (lifted == nullptr || !difference.changed.empty() || !difference.witnesses.empty())
            edited.insert(&definition);
    }
    const ChangedNames changed_names = changed_names_of(unit, edited);
    ChangesByDefinition changes;
    for (const auto& [definition, difference] : differences) {
        auto found = list_changes(unit, *definition, difference, changed_names.seen_from(unit.file_of(*definition)));
        if (!found.empty()) changes[definition] = std::move(found);
    }
    return changes;
}

} // namespace podlift::harness::edits
