#include "harness/subject/port/port_image.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/symbols.hpp"
#include "harness/process/pool.hpp"
#include "lifter/emit/image_text.hpp"
#include "runtime/types.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr auto does_not_compile = "the port does not compile:\n";

// Of what lies above the binary, a port reads the imported variables and the C library. The imports' own code is only
// ever lifted, and the rest is the harness's.
constexpr Address variables_begin = lifter::import_area + 0x100000, compared_end = lifter::import_area + 0x200000;

bool is_compared(Address page) {
    return page < lifter::import_area || (page >= variables_begin && page < compared_end);
}

// It is compiled with the port's own headers, so their structs need not be those of this podlift. An external image is
// made by the port's own loader. It returns null, or why that refuses the binary.
constexpr auto reader_source = R"(
#include <sys/mman.h>

#include <stdexcept>
#include <string>

#include "port.hpp"
#include "runtime/process.hpp"

using OnArea = void (*)(void*, unsigned, unsigned, bool);
using OnChunk = void (*)(void*, unsigned, unsigned, const char*);

static void read_bytes(const auto& image, const char* binary, void* reader, OnChunk chunk) {
    if constexpr (requires { image.file; }) {
        if (image.file != nullptr) {
            const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
            void* const base = mmap(nullptr, 1ULL << 32, PROT_READ | PROT_WRITE, flags, -1, 0);
            if (base == MAP_FAILED) throw std::bad_alloc();
            lay_out(image, binary, static_cast<unsigned char*>(base));
            const auto report = [&](unsigned address, unsigned size) {
                chunk(reader, address, size, static_cast<char*>(base) + address);
            };
            const auto& file = *image.file;
            for (std::size_t i = 0; i < file.copy_count; ++i) report(file.copies[i].address, file.copies[i].size);
            for (std::size_t i = 0; i < file.relocation_count; ++i) report(file.relocations[i].address, 4);
            for (std::size_t i = 0; i < image.chunk_count; ++i) report(image.chunks[i].address, image.chunks[i].size);
            return;
        }
    }
    for (std::size_t i = 0; i < image.chunk_count; ++i)
        chunk(reader, image.chunks[i].address, image.chunks[i].size, image.chunks[i].bytes);
}

static void read_thread(const auto& image, unsigned* thread) {
    if constexpr (requires { image.thread; }) __builtin_memcpy(thread, &image.thread, sizeof image.thread);
}

extern "C" [[gnu::visibility("default")]] const char* podlift_read_image(
    const char* binary, void* reader, OnArea area, OnChunk chunk, unsigned* control_word, unsigned* thread) try {
    const podlift::Image& image = PODLIFT_PORT_NAME::image;
    for (std::size_t i = 0; i < image.area_count; ++i)
        area(reader, image.areas[i].address, image.areas[i].size, image.areas[i].writable);
    read_bytes(image, binary, reader, chunk);
    *control_word = image.control_word;
    read_thread(image, thread);
    return nullptr;
} catch (const std::exception& error) {
    static const std::string message = error.what();
    return message.c_str();
}
)";

// Lays a port's image out page by page, as its Process would.
class ImageReader {
public:
    ImageReader(const std::filesystem::path& library, const lifter::Image& binary) : binary_(binary) {
        using Read = const char* (*)(const char*, void*, decltype(&on_area), decltype(&on_chunk), unsigned*, unsigned*);
        const auto read = reinterpret_cast<Read>(load_symbol(library, "podlift_read_image"));
        unsigned control_word = 0;
        if (const char* refusal =
                read(binary.path.c_str(), this, on_area, on_chunk, &control_word, &thread_.stack_size))
            throw Error("{}", refusal);
        control_word_ = control_word;
    }

    PortImage compare() {
        for (const lifter::Segment& segment : binary_.segments) {
            for (Address page = segment.address; page < segment.end(); page += page_size)
                pages_[page].in_binary = &segment;
        }
        if (thread_ != binary_.thread)
            throw Error("its stack or its thread-local storage is not the binary's; `podlift upgrade` writes it again");
        PortImage image{.control_word = control_word_};
        for (const auto& [address, page] : pages_) {
            if (is_compared(address)) compare_page(address, page, image);
        }
        if (binary_.heap.size != 0 && !has_the_heap_) {
            if (image.differing == 0) image.first_differing = binary_.heap.address;
            image.differing += binary_.heap.size;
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
        ImageReader& self = *static_cast<ImageReader*>(reader);
        if (address == self.binary_.heap.address && size == self.binary_.heap.size && is_writable) {
            self.has_the_heap_ = true;
            return;
        }
        const u64 end = std::min<u64>(u64{address} + size, compared_end);
        for (u64 start = address - address % page_size; start < end; start += page_size) {
            Page& page = self.pages_[start];
            page.is_mapped = true;
            page.is_writable = is_writable;
        }
    }

    static void on_chunk(void* reader, unsigned address, unsigned size, const char* bytes) {
        auto& pages = static_cast<ImageReader*>(reader)->pages_;
        for (unsigned i = 0; i < size; ++i) {
            const u32 offset = (address + i) % page_size;
            Page& page = pages[address + i - offset];
            page.bytes.resize(page_size);
            page.bytes[offset] = bytes[i];
        }
    }

    static void compare_page(Address start, const Page& page, PortImage& image) {
        const lifter::Segment* const segment = page.in_binary;
        const bool has_other_rights = segment == nullptr ? page.is_mapped || !page.bytes.empty()
                                                         : !page.is_mapped || page.is_writable != segment->writable;
        for (Address address = start; address != start + page_size; ++address) {
            const u8 value = page.bytes.empty() ? 0 : page.bytes[address - start];
            const bool has_other_value = segment != nullptr && value != segment->bytes[address - segment->address];
            if (!has_other_rights && !has_other_value) continue;
            if (image.differing++ == 0) image.first_differing = address;
            if (has_other_value) append_byte(image.own_bytes, address, value);
        }
    }

    const lifter::Image& binary_;
    std::map<Address, Page> pages_;
    lifter::Thread thread_;
    bool has_the_heap_ = false;
    u16 control_word_ = 0;
};

PortImage compile_and_read(const lifter::Sources& sources, const std::string& port, const UsersFolder& folder,
                           const lifter::Image& binary) {
    BuildOptions options{.leave_out = folder.added_sources, .folder = &folder};
    for (const auto& [name, text] : sources) options.leave_out.insert(name);
    options.leave_out.erase("image.cpp");
    const std::string loader = sources.contains("runtime/image.cpp") ? "#include \"runtime/image.cpp\"\n" : "";
    options.generated["podlift-image-reader.cpp"] =
        fmt::format("#define PODLIFT_PORT_NAME {}\n{}{}", port, loader, reader_source);
    const BuiltPort built = build_port(sources, options);
    if (!built.failures.empty()) return {.failure = does_not_compile + built.failures.begin()->second};

    return in_worker([&] { return ImageReader(built.library, binary).compare(); });
}

} // namespace

PortImage read_port_image(const lifter::Sources& sources, const std::string& port, const UsersFolder& folder,
                          const lifter::Image& binary, const std::set<u16>& likely_control_words) {
    const std::string file = folder.shown_as / "image.cpp";
    if (!sources.contains("image.cpp"))
        return {.failure = does_not_compile + file + " is gone; `podlift upgrade` writes it again"};
    // An external image is never taken on trust, since it is what the port's loader makes of the binary.
    for (const u16 word : likely_control_words) {
        if (sources.at("image.cpp") == lifter::image_text(binary, port, {word})) return {.control_word = word};
    }
    try {
        return compile_and_read(sources, port, folder, binary);
    } catch (const Error& error) {
        return {.failure = fmt::format("{} gives no image: {}", file, error.what())};
    }
}

} // namespace podlift::harness
