#include "harness/subject/port/edits/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace podlift::harness::edits {
namespace {

// The harness enters every routine through this class, and so through the machine's own code.
constexpr std::string_view way_in = "PortExport";

// It must also be allowed in a constexpr function. Before a body without braces it takes no `else` away from its `if`.
std::string probe_text(const std::string& symbol, const Statement& statement) {
    const std::string store = fmt::format("(__builtin_is_constant_evaluated() ? void() : void(::{} = 1))", symbol);
    switch (statement.setting) {
    case Statement::Setting::alone: return fmt::format(" if ({}, false) {{}} else ", store);
    case Statement::Setting::after_do: return fmt::format(" {}, ", store);
    case Statement::Setting::when_false: return fmt::format(" || ({}, false)", store);
    case Statement::Setting::when_true: return fmt::format(" && ({}, true)", store);
    default: return fmt::format(" {}; ", store);
    }
}

} // namespace

Edits::Edits(const lifter::Sources& lifted, const BuiltPort& built)
    : lifted_(preprocess_together(lifted, built)), edited_(built.edited) {
    std::set<std::string> lifted_files;
    for (const auto& [name, text] : lifted) lifted_files.insert(name);
    const Baseline baseline(units_.emplace_back("", lifted_).outline, lifted_files);

    std::set<Change> changes;
    for (const auto& [name, text] : *edited_) {
        Unit& unit = units_.emplace_back(name, text);
        unit.changes = baseline.changes_in(unit.outline);
        for (const auto& [definition, statements] : unit.changes) {
            for (const ChangedStatement& each : statements) changes.insert(each.change);
        }
    }
    changes_.assign(changes.begin(), changes.end());
    for (const Unit& unit : units_) {
        add_nodes(unit, built);
        read_table_of_routines(unit);
    }
}

void Edits::add_nodes(const Unit& unit, const BuiltPort& built) {
    for (const Definition& definition : unit.outline.definitions()) {
        const std::string& file = unit.outline.file_of(definition);
        const bool is_built_as_lifted = built.objects.contains(file) && !edited_->contains(file);
        if (unit.name.empty() && file.ends_with(".cpp") && !is_built_as_lifted) continue;
        for (const std::string_view name : definition.names) nodes_.emplace(name, Node{&unit, &definition});
        if (definition.names.empty()) nodes_.emplace("", Node{&unit, &definition});
    }
}

// The table's rows read {ADDRESS, "name", port::identifier}.
void Edits::read_table_of_routines(const Unit& unit) {
    const std::vector<Token>& tokens = unit.outline.tokens();
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        const std::size_t last = tokens[i].last;
        if (*tokens[i].file != "port.cpp" || tokens[i] != "{" || last < i + 6 || tokens[i + 2] != ",") continue;
        if (tokens[i + 3].text.starts_with('"') && tokens[last - 1].is_name())
            routines_.emplace(std::strtoul(std::string(tokens[i + 1].text).c_str(), nullptr, 0), tokens[last - 1].text);
    }
}

// Names are all that this goes by, so it errs on the side of more.
bool Edits::can_use(const Node& user, const Node& used) const {
    const std::string& file = used.unit->outline.file_of(*used.definition);
    const bool is_lifted_library =
        is_library_file(user.unit->outline.file_of(*user.definition)) && !user.unit->changes.contains(user.definition);
    if (is_lifted_library && !is_library_file(file)) return false;
    if (user.unit == used.unit) return true;
    const bool is_header = file != used.unit->name && !file.ends_with(".cpp");
    return !is_header && !used.definition->is_internal;
}

std::set<Edits::Node> Edits::nodes_within(const Reach& reach) const {
    std::set<std::string_view> starts{way_in}, replaced;
    for (const auto& [address, identifier] : routines_) {
        if (reach.functions.contains(address)) starts.insert(identifier);
        if (reach.replaced.contains(address)) replaced.insert(identifier);
    }
    std::set<Node> found;
    std::vector<Node> waiting;
    const auto visit = [&](std::string_view name, const Node* user) {
        const auto [first, last] = nodes_.equal_range(name);
        for (auto each = first; each != last && !replaced.contains(name); ++each) {
            const Node& node = each->second;
            if (found.contains(node) || (user != nullptr && !can_use(*user, node))) continue;
            // The table mentions every routine, and the call tree already says which of them count.
            if (node.unit->outline.file_of(*node.definition) == "port.cpp" && !node.definition->is_function) continue;
            found.insert(node);
            waiting.push_back(node);
        }
    };
    for (const std::string_view name : starts) visit(name, nullptr);
    while (!waiting.empty()) {
        const Node node = waiting.back();
        waiting.pop_back();
        std::set<std::string_view> mentioned{""};
        for (std::size_t i = node.definition->tokens.begin; i < node.definition->tokens.end; ++i) {
            const Token& token = node.unit->outline.tokens()[i];
            if (token.is_name()) mentioned.insert(token.text);
        }
        for (const std::string_view name : mentioned) visit(name, &node);
    }
    return found;
}

std::size_t Edits::index_of(const Change& change) const {
    return std::ranges::lower_bound(changes_, change) - changes_.begin();
}

std::set<std::size_t> Edits::within(const Reach& reach) const {
    std::set<std::size_t> indexes;
    if (changes_.empty()) return indexes;
    for (const Node& node : nodes_within(reach)) {
        const auto found = node.unit->changes.find(node.definition);
        if (found == node.unit->changes.end()) continue;
        for (const ChangedStatement& each : found->second) {
            // Every routine mentions the x87's classes, and `add` is a name on both sides.
            if (reach.uses_x87 || !each.change.file.starts_with("x87/")) indexes.insert(index_of(each.change));
        }
    }
    return indexes;
}

std::string Edits::probe_symbol(std::size_t change) { return fmt::format("podlift_probe_{}", change); }

std::string Edits::probed_text(const Unit& unit) const {
    std::string text;
    std::map<const char*, std::string> probes;
    for (const auto& [definition, statements] : unit.changes) {
        for (const auto& [change, statement] : statements) {
            if (change.kind == Change::Kind::lost) continue;
            const std::string symbol = probe_symbol(index_of(change));
            text += fmt::format("extern \"C\" volatile char {};\n", symbol);
            probes[statement->start] += probe_text(symbol, *statement);
        }
    }
    const char* copied = unit.text.text.data();
    for (const auto& [place, probe] : probes) text.append(std::exchange(copied, place), place).append(probe);
    return text.append(copied, unit.text.text.data() + unit.text.text.size());
}

void Edits::add_probes(BuildOptions& options) const {
    for (const Unit& unit : units_) {
        if (!unit.changes.empty()) options.replaced[unit.name] = {probed_text(unit), unit.text.root};
    }
    std::string& bytes = options.generated["podlift-probes.cpp"];
    for (std::size_t i = 0; i < changes_.size(); ++i)
        bytes += fmt::format("[[gnu::visibility(\"default\")]] volatile char {};\n", probe_symbol(i));
}

} // namespace podlift::harness::edits
