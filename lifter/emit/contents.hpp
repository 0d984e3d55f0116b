#pragma once

#include <string>

#include "lifter/emit/names.hpp"

// A port's table of contents. `port` is the name of its namespace.
namespace podlift::lifter {

// The text of port.hpp.
std::string header_text(const Image& image, const Program& program, const Names& names, const std::string& port);

// The text of port.cpp.
std::string contents_text(const Image& image, const Program& program, const Names& names, const std::string& port);

} // namespace podlift::lifter
