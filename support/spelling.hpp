#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/types.hpp"

// Names and numbers as people write them.
namespace podlift {

// "; the nearest is 'NAME'", to end a message about an unknown name. Empty if there are no names.
std::string nearest_hint(std::string_view unknown, const std::vector<std::string>& known);

inline bool has_hex_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

// Hex digits in either case, with or without 0x.
std::optional<u64> parse_hex(std::string_view text);

// Pairs of hex digits, with any white space between pairs. "??" gives an absent byte.
std::optional<std::vector<std::optional<u8>>> parse_byte_pattern(std::string_view text);
std::optional<Bytes> parse_hex_bytes(std::string_view text);

// Drops a byte-order mark and turns CRLF into LF.
std::string normalise_text(std::string_view text);

// Such as "0x4d7120", and "8b 44 24".
std::string hex(u64 value);
std::string bytes_text(std::span<const u8> bytes);

} // namespace podlift
