#include "support/spelling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace podlift {

namespace {

// Levenshtein's distance, blind to case.
std::size_t distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 0; i < to.size(); ++i) {
            const bool same = std::tolower(static_cast<u8>(letter)) == std::tolower(static_cast<u8>(to[i]));
            const std::size_t best = std::min({row[i] + 1, row[i + 1] + 1, diagonal + (same ? 0 : 1)});
            diagonal = row[i + 1];
            row[i + 1] = best;
        }
    }
    return row.back();
}

std::optional<u64> parse_digits(std::string_view text) {
    u64 value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
    if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
    return value;
}

} // namespace

std::string nearest_hint(std::string_view unknown, const std::vector<std::string>& known) {
    if (known.empty()) return "";
    const auto cost = [&](const std::string& name) { return distance(unknown.substr(0, 100), name); };
    return "; the nearest is '" + *std::ranges::min_element(known, {}, cost) + "'";
}

std::optional<u64> parse_hex(std::string_view text) {
    if (has_hex_prefix(text)) text.remove_prefix(2);
    return parse_digits(text);
}

std::optional<std::vector<std::optional<u8>>> parse_byte_pattern(std::string_view text) {
    std::vector<std::optional<u8>> pattern;
    while (!text.empty()) {
        if (std::isspace(static_cast<u8>(text.front())) != 0) {
            text.remove_prefix(1);
            continue;
        }
        const std::string_view pair = text.substr(0, 2);
        const auto value = parse_digits(pair);
        if (pair.size() < 2 || (!value && pair != "??")) return std::nullopt;
        pattern.emplace_back(value);
        text.remove_prefix(2);
    }
    return pattern;
}

std::optional<Bytes> parse_hex_bytes(std::string_view text) {
    const auto pattern = parse_byte_pattern(text);
    if (!pattern) return std::nullopt;
    Bytes bytes;
    for (const auto& byte : *pattern) {
        if (!byte) return std::nullopt;
        bytes.push_back(*byte);
    }
    return bytes;
}

std::string normalise_text(std::string_view text) {
    // A file that was converted twice has two marks, or two returns on each line.
    while (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::string clean;
    clean.reserve(text.size());
    for (const char letter : text) {
        while (letter == '\n' && clean.ends_with('\r')) clean.pop_back();
        clean += letter;
    }
    return clean;
}

std::string hex(u64 value) { return fmt::format("{:#x}", value); }

std::string bytes_text(std::span<const u8> bytes) { return fmt::format("{:02x}", fmt::join(bytes, " ")); }

} // namespace podlift
