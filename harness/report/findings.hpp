#pragma once

#include <algorithm>

#include "harness/compare/describe.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/report/document.hpp"
#include "harness/report/json.hpp"

// Several commands find the same kinds of things, and report them alike.
namespace podlift::harness {

Text verdict_text(Verdict verdict);

// The two names head the sides in a table, and are their keys in JSON.
Table table_of(const std::vector<Difference>& differences, const std::string& expected, const std::string& actual);
Json json_of(const std::vector<Difference>& differences, const char* expected = "oracle", const char* actual = "port");

// Each correction that was made has a row: its name, its count, and what the oracle gets wrong.
std::vector<Row> rows_of(const Corrections& corrections);
Json json_of(const Corrections& corrections);

// Those with equal counts keep the order of their keys.
template <class Key>
std::vector<std::pair<Key, u64>> commonest_first(const std::map<Key, u64>& counts) {
    std::vector<std::pair<Key, u64>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<Key, u64>::second);
    return sorted;
}

} // namespace podlift::harness
