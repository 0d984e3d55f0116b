#include "lifter/image/dispatcher.hpp"

namespace podlift::lifter {

void add_dispatcher(Image& image) {
    image.segments.push_back({dispatcher::entry, {assembled_dispatcher().begin(), assembled_dispatcher().end()}});
}

bool has_dispatcher(const Image& image) { return !image.bytes_at(dispatcher::entry).empty(); }

} // namespace podlift::lifter
