#include "harness/subject/port/port_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/port/symbols.hpp"
#include "harness/process/packing.hpp"
#include "harness/process/worker.hpp"
#include "lifter/emit/names.hpp"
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

void transfer(auto& wire, auto& patches) {
    for (auto& patch : wire.sized(patches)) wire(patch.address, patch.bytes);
}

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

    const std::string answer = run_in_worker([&] {
        const PortImage image = ImageReader(built.library).compare_with(binary);
        Packer packer;
        packer(image.control_word, image.differing, image.first_differing);
        transfer(packer, image.own_bytes);
        return packer.bytes;
    });
    PortImage image;
    Unpacker unpacker{answer};
    unpacker(image.control_word, image.differing, image.first_differing);
    transfer(unpacker, image.own_bytes);
    return image;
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

std::string own_bytes_source(const std::vector<Patch>& own_bytes) {
    Packer packer;
    transfer(packer, own_bytes);
    return fmt::format(R"(extern "C" [[gnu::visibility("default")]] const char podlift_own_bytes[] = {};
extern "C" [[gnu::visibility("default")]] const unsigned podlift_own_bytes_size = {};
)",
                       lifter::to_literal(packer.bytes), packer.bytes.size());
}

std::unique_ptr<const lifter::Image> own_image_of(const std::filesystem::path& library, const lifter::Image& binary) {
    const auto* const packed = static_cast<const char*>(load_symbol(library, "podlift_own_bytes"));
    if (packed == nullptr) return nullptr;
    Unpacker unpacker{{packed, *static_cast<const unsigned*>(load_symbol(library, "podlift_own_bytes_size"))}};
    std::vector<Patch> patches;
    transfer(unpacker, patches);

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
