#include "harness/subject/port/edits/difference.hpp"

#include <algorithm>

namespace podlift::harness::edits {
namespace {

struct Stretch {
    std::span<const Statement> statements;
    std::optional<Address> address;   // empty for what comes before the first mark
    std::optional<Address> following; // the next mark, if control can run into it
};

std::vector<Stretch> stretches_of(std::span<const Statement> statements) {
    std::vector<Stretch> stretches;
    for (auto begin = statements.begin(); begin != statements.end();) {
        const auto end =
            std::find_if(begin + 1, statements.end(), [](const Statement& each) { return each.mark.has_value(); });
        const Statement& last = *(end - 1);
        const bool runs_on = end != statements.end() && !(last.leaves && last.context == begin->context);
        stretches.push_back({{begin, end}, begin->mark, runs_on ? end->mark : std::nullopt});
        begin = end;
    }
    return stretches;
}

class SequenceComparison {
public:
    explicit SequenceComparison(std::span<const Statement> edited) : edited_(edited) {}

    void add_new(std::span<const Statement> statements) {
        for (const Statement& statement : statements) difference.changed.insert(index_of(statement));
    }

    void compare(const Stretch& edited, const Stretch& lifted) {
        auto unmatched = lifted.statements.begin();
        for (auto statement = edited.statements.begin(); statement != edited.statements.end(); ++statement) {
            const auto match = std::find_if(unmatched, lifted.statements.end(), [&](const Statement& each) {
                return each.text == statement->text && each.context == statement->context;
            });
            if (match == lifted.statements.end()) {
                difference.changed.insert(index_of(*statement));
                continue;
            }
            for (; unmatched != match; ++unmatched) add_deleted(*unmatched, edited, index_of(*statement));
            ++unmatched;
        }
        for (; unmatched != lifted.statements.end(); ++unmatched)
            add_deleted(*unmatched, edited, index_of(edited.statements.back()));

        if (lifted.following && edited.following != lifted.following) {
            difference.witnesses.insert(index_of(edited.statements.front()));
            difference.lost.emplace(*lifted.following, index_of(edited.statements.front()));
        }
    }

    FunctionDifference difference;

private:
    std::size_t index_of(const Statement& statement) const { return &statement - edited_.data(); }

    // The stretch's start stands for it, and so does the statement of the same block that is nearest to its place.
    void add_deleted(const Statement& deleted, const Stretch& stretch, std::size_t place) {
        const std::size_t first = index_of(stretch.statements.front());
        difference.witnesses.insert(first);
        if (deleted.mark) difference.lost.emplace(*deleted.mark, first);
        for (const Address target : deleted.leads_to) difference.lost.emplace(target, first);
        std::optional<std::size_t> neighbour;
        for (const Statement& statement : stretch.statements) {
            if (statement.context == deleted.context && (!neighbour || *neighbour < place))
                neighbour = index_of(statement);
        }
        if (neighbour) difference.witnesses.insert(*neighbour);
    }

    std::span<const Statement> edited_;
};

} // namespace

FunctionDifference compare_functions(std::span<const Statement> edited, std::span<const Statement> lifted) {
    std::map<std::optional<Address>, Stretch> originals;
    for (const Stretch& stretch : stretches_of(lifted)) originals.emplace(stretch.address, stretch);

    SequenceComparison comparison(edited);
    std::map<std::optional<Address>, std::size_t> starts;
    for (const Stretch& stretch : stretches_of(edited)) {
        const bool is_first = starts.emplace(stretch.address, stretch.statements.data() - edited.data()).second;
        if (is_first && originals.contains(stretch.address)) {
            comparison.compare(stretch, originals.at(stretch.address));
        } else {
            comparison.add_new(stretch.statements);
        }
    }
    std::size_t nearest = 0;
    for (const auto& [address, stretch] : originals) {
        if (starts.contains(address)) {
            nearest = starts.at(address);
        } else if (address && !edited.empty()) {
            comparison.difference.lost.emplace(*address, nearest);
        }
    }
    return std::move(comparison.difference);
}

} // namespace podlift::harness::edits
