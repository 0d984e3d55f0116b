#pragma once

#include <string>
#include <string_view>

namespace podlift {

// The digest in lower-case hex.
std::string sha256(std::string_view data);

} // namespace podlift
