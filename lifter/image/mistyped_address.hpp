#pragma once

#include <optional>

#include "lifter/image/image.hpp"
#include "support/addresses.hpp"

namespace podlift::lifter {

// The address that was meant, if this one misses the image and its decimal digits, read as hex, do not.
inline std::optional<Address> image_address_lacking_prefix(Address address, const Image& image) {
    const auto meant = digits_as_hex(address);
    const bool fits_better = meant && image.bytes_at(address).empty() && !image.bytes_at(*meant).empty();
    return fits_better ? meant : std::nullopt;
}

} // namespace podlift::lifter
