#include "harness/subject/port/port_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/port/symbols.hpp"
#include "harness/process/pool.hpp"
#include "lifter/emit/project.hpp"
#include "runtime/types.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

// It is compiled with the port's own headers, so their structs need not be those of this podlift.
constexpr auto reader_source = R"(#include "port.hpp"
#include "runtime/process.hpp"

extern "C" [[gnu::visibility("default")]] unsigned podlift_read_image(
    void* reader, void (*area)(void*, unsigned, unsigned, bool), void (*chunk)(void*, unsigned, unsigned, const char*)) {
    const podlift::Image& image = port::image;
    for (std::size_t i = 0; i < image.area_count; ++i)
        area(reader, image.areas[i].address, image.areas[i].size, image.areas[i].writable);
    for (std::size_t i = 0; i < image.chunk_count; ++i)
        chunk(reader, image.chunks[i].address, image.chunks[i].size, image.chunks[i].bytes);
    return image.control_word;
}
)";

// Lays a port's image out page by page, as its Process would.
class ImageReader {
public:
    explicit ImageReader(const std::filesystem::path& library) {
        using Read = unsigned (*)(void*, decltype(&on_area), decltype(&on_chunk));
        const auto read = reinterpret_cast<Read>(load_symbol(library, "podlift_read_image"));
        control_word_ = read(this, on_area, on_chunk);
    }

    PortImage compare_with(const lifter::Image& binary) {
        for (const lifter::Segment& segment : binary.segments) {
            for (Address page = segment.address; page < segment.end(); page += page_size)
                pages_[page].in_binary = &segment;
        }
        PortImage image{.control_word = control_word_};
        for (const auto& [address, page] : pages_) {
            if (address < lifter::import_area) compare_page(address, page, image);
        }
        return image;
    }

private:
    struct Page {
        bool is_mapped = false;
        bool is_writable = false;
        Bytes bytes; // empty if all are zero
        const lifter::Segment* in_binary = nullptr;
    };

    static void on_area(void* reader, unsigned address, unsigned size, bool is_writable) {
        const u64 end = std::min<u64>(u64{address} + size, lifter::import_area);
        for (u64 start = address - address % page_size; start < end; start += page_size) {
            Page& page = static_cast<ImageReader*>(reader)->pages_[start];
            page.is_mapped = true;
            page.is_writable = is_writable;
        }
    }

    static void on_chunk(void* reader, unsigned address, unsigned size, const char* bytes) {
        for (unsigned i = 0; i < size; ++i) {
            const u32 offset = (address + i) % page_size;
            Page& page = static_cast<ImageReader*>(reader)->pages_[address + i - offset];
            page.bytes.resize(page_size);
            page.bytes[offset] = bytes[i];
        }
    }

    static void compare_page(Address start, const Page& page, PortImage& image) {
        const lifter::Segment* const segment = page.in_binary;
        const bool has_other_rights =
            segment == nullptr ? page.is_mapped : !page.is_mapped || page.is_writable != segment->writable;
        for (Address address = start; address != start + page_size; ++address) {
            const u8 value = page.bytes.empty() ? 0 : page.bytes[address - start];
            const bool has_other_value = segment != nullptr && value != segment->bytes[address - segment->address];
            if (!has_other_rights && !has_other_value) continue;
            if (image.differing++ == 0) image.first_differing = address;
            if (!has_other_value) continue;
            std::vector<Patch>& patches = image.own_bytes;
            if (patches.empty() || patches.back().address + patches.back().bytes.size() != address)
                patches.push_back({address, {}});
            patches.back().bytes.push_back(value);
        }
    }

    std::map<Address, Page> pages_;
    u16 control_word_ = 0;
};

PortImage compile_and_read(const lifter::Sources& sources, const UsersFolder& folder, const lifter::Image& binary) {
    BuildOptions options{.leave_out = folder.added_sources, .folder = &folder};
    for (const auto& [name, text] : sources) options.leave_out.insert(name);
    options.leave_out.erase("image.cpp");
    options.generated["podlift-image-reader.cpp"] = reader_source;
    const BuiltPort built = build_port(sources, options);
    if (!built.failures.empty()) return {.failure = built.failures.begin()->second};

    return in_worker([&] { return ImageReader(built.library).compare_with(binary); });
}

} // namespace

PortImage read_port_image(const lifter::Sources& sources, const UsersFolder& folder, const lifter::Image& binary,
                          const std::set<u16>& likely_control_words) {
    const std::string file = folder.shown_as / "image.cpp";
    if (!sources.contains("image.cpp")) return {.failure = file + " is gone"};
    for (const u16 word : likely_control_words) {
        if (sources.at("image.cpp") == lifter::image_text(binary, word)) return {.control_word = word};
    }
    try {
        return compile_and_read(sources, folder, binary);
    } catch (const Error& error) {
        return {.failure = fmt::format("{} gives no image: {}", file, error.what())};
    }
}

} // namespace podlift::harness
