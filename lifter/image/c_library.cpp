#include "lifter/image/c_library.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <cstring>

#include "lifter/image/dispatcher.hpp"

namespace podlift::lifter {
namespace {

using Kind = LibraryName::Kind;

constexpr u32 page = 0x1000;

struct Library {
    std::vector<LibraryName> names;
    Segment code, data;
};

Bytes whole_pages(std::span<const u8> bytes, u8 filler) {
    Bytes pages(bytes.begin(), bytes.end());
    pages.resize((pages.size() + page - 1) / page * page, filler);
    return pages;
}

// library.asm describes the layout.
Library read_library() {
    struct Header {
        u32 directory_size, code_size;
        Address code_address, data_address;
    };
    Header header{};
    std::memcpy(&header, assembled_c_library().data(), sizeof header);
    const std::span<const u8> parts = assembled_c_library().subspan(sizeof header);

    constexpr u8 int3 = 0xcc;
    Library library{
        .code = {header.code_address, whole_pages(parts.subspan(header.directory_size, header.code_size), int3), false},
        .data = {header.data_address, whole_pages(parts.subspan(header.directory_size + header.code_size), 0), true}};
    for (std::span<const u8> rest = parts.first(header.directory_size); !rest.empty();) {
        LibraryName& entry = library.names.emplace_back();
        std::memcpy(&entry.address, rest.data(), sizeof entry.address);
        rest = rest.subspan(sizeof entry.address);
        entry.kind = static_cast<Kind>(rest.front());
        entry.name = reinterpret_cast<const char*>(&rest[1]);
        rest = rest.subspan(1 + entry.name.size() + 1);
    }
    return library;
}

const Library& library() {
    static const Library read = read_library();
    return read;
}

bool holds(const Segment& segment, Address address) { return address >= segment.address && address < segment.end(); }

// By default it ends at 2 GiB, since programs for Windows may take a pointer for a positive number.
Heap place_heap(const Image& image, u32 size) {
    // The tests keep their stack and buffers in this gigabyte, or else in a later one that the image leaves free.
    constexpr u64 window = 0x20000000, window_size = 0x40000000;
    constexpr u64 usual_start = 0x70000000, step = 0x10000000;
    const auto image_touches = [&](u64 start, u64 length) {
        return std::ranges::any_of(image.segments, [&](const Segment& segment) {
            return segment.address < start + length && start < segment.end();
        });
    };
    u64 free_window = window;
    while (image_touches(free_window, window_size)) free_window += step;
    const auto is_free = [&](u64 start) {
        return !image_touches(start, size) && (start >= free_window + window_size || start + size <= free_window);
    };
    u64 start = usual_start;
    while (start < import_area && !is_free(start)) start += step;
    if (start + size > import_area) return {};
    return {static_cast<Address>(start), size};
}

void set_variable(Segment& data, std::string_view name, u32 value) {
    const Address address = std::ranges::find(library().names, name, &LibraryName::name)->address;
    std::memcpy(&data.bytes.at(address - data.address), &value, sizeof value);
}

} // namespace

const std::vector<LibraryName>& c_library_names() { return library().names; }

const LibraryName* find_in_c_library(std::string_view import) {
    const auto found = std::ranges::find(library().names, import, &LibraryName::name);
    return found == library().names.end() || found->kind == Kind::internal ? nullptr : &*found;
}

bool is_c_runtime(std::string_view file) {
    constexpr std::string_view beginnings[] = {"msvcr",     "crtdll",    "ucrtbase", "api-ms-win-crt-",
                                               "vcruntime", "ntdll",     "ntoskrnl", "libgcc",
                                               "libssp",    "libstdc++", "libc."};
    const std::string name = boost::to_lower_copy(std::string(file));
    return std::ranges::any_of(beginnings, [&](std::string_view beginning) { return name.starts_with(beginning); });
}

bool is_c_library_code(Address address) { return holds(library().code, address); }

bool belongs_to_c_library(const Image& image, Address address) {
    return is_c_library_code(address) || holds(library().data, address) || image.heap.contains(address);
}

std::string code_address_text(Address address) {
    if (dispatcher::contains(address)) return fmt::format("{:#x} in podlift's exception dispatcher", address);
    if (!is_c_library_code(address)) return fmt::format("{:#x}", address);
    const LibraryName* nearest = nullptr;
    for (const LibraryName& each : library().names) {
        if (each.address <= address && (nearest == nullptr || each.address > nearest->address)) nearest = &each;
    }
    return fmt::format("{:#x} in podlift's {}", address, nearest->name);
}

void add_c_library(Image& image, u32 heap_size) {
    if (heap_size != 0) image.heap = place_heap(image, heap_size);
    // A block's header comes before the caller's bytes, which start at a multiple of 16.
    constexpr u32 first_block = 8;
    Segment data = library().data;
    set_variable(data, "heap_start", image.heap.address);
    set_variable(data, "heap_size", image.heap.size);
    set_variable(data, "heap_top", image.heap.address + first_block);
    image.segments.push_back(library().code);
    image.segments.push_back(std::move(data));
}

} // namespace podlift::lifter
