#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/types.hpp"

// Addresses as people and their disassemblers write them.
namespace podlift {

// Hex digits, with or without 0x, that fit into 32 bits.
std::optional<Address> address_from_hex(std::string_view digits);

// The address in a name that a disassembler has made up, such as FUN_004d7120 or sub_4D7120.
std::optional<Address> address_in_label(std::string_view name);

// Such a name, or 0x4d7120, 4D7120h, $4D7120 or .text:004D7120. Bare digits are taken only where they cannot be
// decimal, as in 4d7120 and 00401000.
std::optional<Address> parse_hex_address(std::string_view text);

// What was meant if the digits of this number were hex, and were typed without 0x.
std::optional<Address> digits_as_hex(Address decimal);

} // namespace podlift
