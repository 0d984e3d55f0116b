#include "harness/engines/port/own_image.hpp"

#include <fmt/format.h>

#include "harness/engines/symbols.hpp"
#include "harness/process/packing.hpp"
#include "lifter/emit/names.hpp"

namespace podlift::harness {

std::string own_bytes_source(const std::vector<Patch>& own_bytes) {
    const std::string packed = pack(own_bytes);
    return fmt::format(R"(extern "C" [[gnu::visibility("default")]] const char podlift_own_bytes[] = {};
extern "C" [[gnu::visibility("default")]] const unsigned podlift_own_bytes_size = {};
)",
                       lifter::to_literal(packed), packed.size());
}

std::unique_ptr<const lifter::Image> own_image_of(const std::filesystem::path& library, const lifter::Image& binary) {
    const auto* const packed = static_cast<const char*>(load_symbol(library, "podlift_own_bytes"));
    if (packed == nullptr) return nullptr;
    const unsigned size = *static_cast<const unsigned*>(load_symbol(library, "podlift_own_bytes_size"));
    const auto patches = unpack<std::vector<Patch>>({packed, size});

    auto image = std::make_unique<lifter::Image>(binary);
    for (lifter::Segment& segment : image->segments) {
        for (const Patch& patch : patches) {
            for (u32 i = 0; i < patch.bytes.size(); ++i) {
                const u32 offset = patch.address + i - segment.address;
                if (offset < segment.bytes.size()) segment.bytes[offset] = patch.bytes[i];
            }
        }
    }
    return image;
}

} // namespace podlift::harness
