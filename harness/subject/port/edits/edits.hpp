#pragma once

#include <deque>
#include <memory>

#include "harness/subject/port/build.hpp"
#include "harness/subject/port/edits/changes.hpp"

namespace podlift::harness::edits {

// Where the cases of a routine can take its port.
struct Reach {
    std::set<Address> functions; // those that the original can come to
    std::set<Address> replaced;  // by stubs and hand ports
    bool uses_x87 = false;
};

// What the user has changed in a port. Texts are compared as tokens after preprocessing, so comments and layout do not
// count, and macros and headers outside the port do.
class Edits {
public:
    // `lifted` is the port without the user's changes, and `built` is the port with them. Throws Error.
    Edits(const lifter::Sources& lifted, const BuiltPort& built);

    // The changes ascend by file and line. A change's index is the number of its probe.
    const std::vector<Change>& changes() const { return changes_; }

    // The indexes of the changes in these functions, and in all that they mention.
    std::set<std::size_t> within(const Reach& reach) const;

    // Makes the options give a port in which each changed statement sets the byte that `probe_symbol` names.
    void add_probes(BuildOptions& options) const;
    static std::string probe_symbol(std::size_t change);

private:
    struct Unit {
        Unit(std::string name, const Preprocessed& text) : name(std::move(name)), text(text), outline(text) {}

        std::string name; // empty for the one that stands for all files that are as lifted
        const Preprocessed& text;
        Outline outline;
        ChangesByDefinition changes;
    };
    struct Node {
        const Unit* unit = nullptr;
        const Definition* definition = nullptr;

        auto operator<=>(const Node&) const = default;
    };

    void add_nodes(const Unit& unit, const BuiltPort& built);
    void read_table_of_routines(const Unit& unit);
    std::set<Node> nodes_within(const Reach& reach) const;
    bool can_use(const Node& user, const Node& used) const;
    std::size_t index_of(const Change& change) const;
    std::string probed_text(const Unit& unit) const;

    Preprocessed lifted_;
    std::shared_ptr<const PreprocessedUnits> edited_;
    std::deque<Unit> units_;
    std::multimap<std::string_view, Node> nodes_;       // by name; operators outside classes have the empty one
    std::multimap<Address, std::string_view> routines_; // their identifiers
    std::vector<Change> changes_;
};

} // namespace podlift::harness::edits
