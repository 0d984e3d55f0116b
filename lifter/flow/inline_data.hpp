#pragma once

#include "lifter/flow/known_code.hpp"

// Data that lies in the code, right after a call.
namespace podlift::lifter {

// The address after the text that starts here, if there is one. It ends with a zero, or with the `$` of DOS.
std::optional<Address> end_of_text(const Image& image, Address start);

// Whether the bytes after this call are zeros, a variable, or a message that the code refers to.
bool is_followed_by_data(const Image& image, const KnownCode& known, const Site& call);

} // namespace podlift::lifter
