#include "support/addresses.hpp"

#include <boost/algorithm/string/trim.hpp>

#include <limits>

#include "support/spelling.hpp"

namespace podlift {

std::optional<Address> address_from_hex(std::string_view digits) {
    const auto value = parse_hex(digits);
    if (!value || *value > std::numeric_limits<Address>::max()) return std::nullopt;
    return static_cast<Address>(*value);
}

std::optional<Address> address_in_label(std::string_view name) {
    for (const std::string_view prefix :
         {"FUN_", "LAB_", "DAT_", "sub_", "loc_", "off_", "unk_", "byte_", "word_", "dword_", "fcn."}) {
        if (name.starts_with(prefix)) return address_from_hex(name.substr(prefix.size()));
    }
    return std::nullopt;
}

std::optional<Address> parse_hex_address(std::string_view text) {
    const std::string trimmed = boost::trim_copy(std::string(text));
    text = trimmed;
    if (const auto address = address_in_label(text)) return address;
    constexpr std::string_view digits = "0123456789";
    // A word such as "face" or "each" is more likely a name.
    if (text.find_first_of(digits) == text.npos) return std::nullopt;
    if (const std::size_t colon = text.find(':'); colon != text.npos) {
        // After a segment's number comes an offset, not an address.
        return address_from_hex(text.substr(0, colon)) && text.find_first_of(digits) < colon
                   ? std::nullopt
                   : address_from_hex(text.substr(colon + 1));
    }
    if (text.starts_with('$')) return address_from_hex(text.substr(1));
    if (text.ends_with('h') || text.ends_with('H')) return address_from_hex(text.substr(0, text.size() - 1));
    const bool may_be_decimal = text.find_first_not_of(digits) == text.npos && !text.starts_with('0');
    return may_be_decimal ? std::nullopt : address_from_hex(text);
}

std::optional<Address> digits_as_hex(Address decimal) { return address_from_hex(std::to_string(decimal)); }

} // namespace podlift
