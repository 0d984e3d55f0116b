#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "support/types.hpp"

namespace podlift {

// Such as "1 case" and "2 cases".
inline std::string counted(u64 count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace podlift
