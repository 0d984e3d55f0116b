#include "lifter/emit/entry_points.hpp"

#include "lifter/emit/entry_languages.hpp"

namespace podlift::lifter {

void add_entry_points(Sources& sources, const Manifest& manifest, const Names& names, const std::string& port) {
    const EntryList list = list_entries(manifest, names, port, c_header_text(port));
    add_cpp_interface(sources, list);
    add_c_interface(sources, list);
    add_rust_interface(sources, list);
}

} // namespace podlift::lifter
