#include "lifter/flow/image_memory.hpp"

#include <algorithm>

namespace podlift::lifter {
namespace {

bool is_in_section(const Image& image, Address address, std::string_view prefix) {
    return std::ranges::any_of(image.sections, [&](const Section& section) {
        return address - section.address < section.size && section.name.starts_with(prefix);
    });
}

bool is_import_slot(const Image& image, Address address) {
    const Import* import = image.import_at(image.dword_at(address).value_or(0));
    return import != nullptr && std::ranges::count(import->slots, address) != 0;
}

} // namespace

bool is_in_got(const Image& image, Address address) { return is_in_section(image, address, ".got"); }

bool is_constant_memory(const Image& image, Address address) {
    if (is_import_slot(image, address) || is_in_got(image, address) || is_in_section(image, address, ".data.rel.ro"))
        return true;
    return !image.in_code_section(address) && std::ranges::any_of(image.segments, [&](const Segment& segment) {
        return address >= segment.address && address < segment.end() && segment.readable && !segment.writable;
    });
}

bool is_variable_data(const Image& image, Address address) {
    return !image.in_code_section(address) && !is_constant_memory(image, address);
}

bool is_in_plt(const Image& image, Address address) { return is_in_section(image, address, ".plt"); }

} // namespace podlift::lifter
