#include "lifter/emit/image_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "lifter/emit/names.hpp"
#include "lifter/emit/written_text.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t chunk_size = 1024;

// An array that C++ allows to be empty.
class Table {
public:
    Table(std::string type, std::string name) : type_(std::move(type)), name_(std::move(name)) {}

    template <class... Fields>
    void add(fmt::format_string<Fields...> format, Fields&&... fields) {
        rows_ += "    {" + fmt::format(format, std::forward<Fields>(fields)...) + "},\n";
        ++count_;
    }

    std::string definition() const {
        return fmt::format("static const podlift::{} {}[] = {{\n{}    {{}},\n}};\n\n", type_, name_, rows_);
    }
    std::string name_and_count() const { return fmt::format("{}, {}", name_, count_); }

private:
    std::string type_, name_, rows_;
    std::size_t count_ = 0;
};

std::string_view as_text(const Bytes& bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

void add_chunk(Table& chunks, Address address, std::string_view bytes) {
    chunks.add("{:#x}, {}, {}", address, bytes.size(), to_literal(bytes));
}

void add_all_but_zeros(Table& chunks, const Segment& segment) {
    const std::string_view bytes = as_text(segment.bytes);
    for (std::size_t start = 0; (start = bytes.find_first_not_of('\0', start)) != bytes.npos; start += chunk_size) {
        const std::string_view chunk = bytes.substr(start, chunk_size);
        add_chunk(chunks, segment.address + start, chunk.substr(0, chunk.find_last_not_of('\0') + 1));
    }
}

// Follows what the port's loader will do with the player's file, so that only the remainder goes into the port.
class LoadPlan {
public:
    explicit LoadPlan(const Image& image) : image_(image), loaded_(image.segments) {
        for (Segment& segment : loaded_) std::ranges::fill(segment.bytes, 0);
        for (const FileBytes& part : image.from_file) copy(part);
        for (const Address address : image.relocations) relocate(address);
    }

    // Import slots and podlift's own code and data. No chunk has a byte that the file puts in its place.
    void add_remainder(Table& chunks) const {
        for (std::size_t i = 0; i < loaded_.size(); ++i) {
            const Segment& wanted = image_.segments[i];
            if (std::ranges::all_of(loaded_[i].bytes, [](u8 byte) { return byte == 0; })) {
                add_all_but_zeros(chunks, wanted);
            } else {
                add_differences(chunks, wanted, loaded_[i].bytes);
            }
        }
    }

    std::string text(const std::string& file_name) const {
        return copies_.definition() + relocations_.definition() +
               fmt::format("static const podlift::ImageFile file{{{}, {}, \"{}\", {}, {}}};\n\n", to_literal(file_name),
                           image_.file.size(), image_.sha256, copies_.name_and_count(), relocations_.name_and_count());
    }

private:
    static void add_differences(Table& chunks, const Segment& wanted, const Bytes& loaded) {
        for (std::size_t start = 0; start < loaded.size();) {
            std::size_t end = start;
            while (end < loaded.size() && end - start < chunk_size && loaded[end] != wanted.bytes[end]) ++end;
            if (end > start)
                add_chunk(chunks, wanted.address + start, as_text(wanted.bytes).substr(start, end - start));
            start = std::max(end, start + 1);
        }
    }

    u8& byte_at(Address address) {
        Segment& segment = std::ranges::upper_bound(loaded_, address, {}, &Segment::address)[-1];
        return segment.bytes.at(address - segment.address);
    }

    void copy(const FileBytes& part) {
        copies_.add("{:#x}, {:#x}, {:#x}", part.address, part.offset, part.size);
        for (u32 i = 0; i < part.size; ++i) byte_at(part.address + i) = image_.file.at(part.offset + i);
    }

    void relocate(Address address) {
        const u32 wanted = image_.dword_at(address).value();
        u32 present = 0;
        for (u32 i = 0; i < sizeof present; ++i) {
            const u8 earlier = std::exchange(byte_at(address + i), static_cast<u8>(wanted >> 8 * i));
            present |= u32{earlier} << 8 * i;
        }
        if (present != wanted) relocations_.add("{:#x}, {:#x}", address, wanted - present);
    }

    const Image& image_;
    std::vector<Segment> loaded_;
    Table copies_{"ImageFile::Copy", "copies"};
    Table relocations_{"ImageFile::Relocation", "relocations"};
};

} // namespace

std::string image_text(const Image& image, const std::string& port, const ImageOptions& options) {
    std::string areas;
    for (const Segment& segment : image.segments) {
        areas += fmt::format("    {{{:#x}, {:#x}, {}{}}},\n", segment.address, segment.bytes.size(), segment.writable,
                             segment.readable ? "" : ", false");
    }
    const bool has_heap = image.heap.size != 0;
    if (has_heap)
        areas += fmt::format("    {{{:#x}, {:#x}, true}}, // the heap\n", image.heap.address, image.heap.size);
    const bool is_external = options.source == ImageSource::external;
    Table chunks("Image::Chunk", "chunks");
    std::string file;
    if (is_external) {
        const LoadPlan plan(image);
        plan.add_remainder(chunks);
        file = plan.text(options.file_name.empty() ? image.path.filename().string() : options.file_name);
    } else {
        for (const Segment& segment : image.segments) add_all_but_zeros(chunks, segment);
    }
    std::string more_members = is_external ? ", &file" : "";
    if (const Thread& thread = image.thread; thread != Thread()) {
        more_members = fmt::format(", {}, {{{:#x}, {:#x}, {:#x}, {}}}", is_external ? "&file" : "nullptr",
                                   thread.stack_size, thread.data, thread.data_source, thread.data_size);
    }
    return fmt::format(R"(// {} of the binary whose SHA-256 is {}.
#include "port.hpp"
#include "runtime/process.hpp"

static const podlift::Image::Area areas[] = {{
{}}};

{}{}const podlift::Image {}::image{{areas, {}, {}, {:#x}{}}};
)",
                       is_external ? "How to load the image" : "The loaded image", image.sha256, areas, file,
                       chunks.definition(), port, image.segments.size() + (has_heap ? 1 : 0), chunks.name_and_count(),
                       options.control_word, more_members);
}

WrittenImage read_image_text(const std::string& text) {
    WrittenImage written;
    for (const auto& found : find_in_lines(text, "SHA-256 is ", R"(^//.*SHA-256 is ([0-9a-f]{64}))"))
        written.sha256 = found[1];
    for (const auto& found : find_in_lines(text, "::image{", R"(::image\{areas, \d+, chunks, \d+, (0x\w{1,4}|0)\b)"))
        written.control_word = std::strtoul(found[1].c_str(), nullptr, 0);
    for (const auto& found : find_in_lines(text, "ImageFile file{", R"re(^static .* file\{"([^"]*)")re")) {
        written.source = ImageSource::external;
        written.file_name = from_literal(found[1]);
    }
    return written;
}

} // namespace podlift::lifter
