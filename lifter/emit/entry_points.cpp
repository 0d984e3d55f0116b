#include "lifter/emit/entry_points.hpp"

namespace podlift::lifter {

void add_entry_points(Sources&, const Manifest&, const Image&, const Program&, const std::string&) {}

} // namespace podlift::lifter
