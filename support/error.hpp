#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace podlift {

// A problem that the user can mend. The message names the cause and the place, and is printed as it is.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

} // namespace podlift
