#include "lifter/image/builder.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lifter/image/pe_format.hpp"

// The LE and LX files of DOS extenders, as IBM's "32-bit Linear Executable Module Format" lays them out.
namespace podlift::lifter {
namespace {

using namespace std::string_view_literals;

constexpr u32 page_size = 0x1000;
constexpr Address lowest_base = 0x10000;
// These are the selectors of every engine's flat segments.
constexpr u16 code_selector = 0x23, data_selector = 0x2b;

#pragma pack(push, 1)

struct Header {
    char signature[4];
    u32 level;
    u16 processor, system;
    u32 version, flags, page_count;
    u32 entry_object, entry_offset, stack_object, stack_offset;
    u32 page_size;
    u32 last_page_size_or_shift; // LE has the first, and LX the second.
    u32 sizes_and_checksums[4];
    u32 objects, object_count, page_map, iterated_pages;
    u32 resources, resource_count, resident_names, entries, directives, directive_count;
    u32 fixup_pages, fixups, imported_modules, imported_module_count, imported_names, checksums;
    u32 pages;
    u32 names_and_debugging[10];
    u32 stack_size;
};
static_assert(offsetof(Header, objects) == 0x40 && offsetof(Header, pages) == 0x80 && sizeof(Header) == 0xb0);

struct Object {
    u32 size, base, flags, first_page, page_count, reserved;

    bool is_writable() const { return (flags & 0x2) != 0; }
    bool is_executable() const { return (flags & 0x4) != 0; }
    bool is_32_bit() const { return (flags & 0x2000) != 0; }
};

enum class PageKind : u16 { plain = 0, iterated = 1, invalid = 2, zeros = 3 };

struct LxPage {
    u32 offset;
    u16 size;
    PageKind kind;
};

struct LePage {
    u8 number[3]; // the highest byte first
    u8 kind;
};

#pragma pack(pop)

enum class FixupSource : u8 {
    byte = 0,
    selector = 2,
    far_16 = 3,
    offset_16 = 5,
    far_32 = 6,
    offset_32 = 7,
    relative_32 = 8,
};
enum class FixupTarget : u8 { object = 0, import_by_ordinal = 1, import_by_name = 2, entry = 3 };

// The first two bytes of a fix-up.
struct FixupHead {
    FixupSource source : 4;
    u8 is_of_alias : 1, has_list : 1, : 2;
    FixupTarget target : 2;
    u8 has_addend : 1, : 1, has_wide_offset : 1, has_wide_addend : 1, has_wide_object : 1, has_narrow_ordinal : 1;
};
static_assert(sizeof(FixupHead) == 2);

bool is_header(std::string_view file, u64 offset) {
    Header header{};
    if (offset + sizeof header > file.size()) return false;
    std::memcpy(&header, &file[offset], sizeof header);
    const std::string_view signature(header.signature, sizeof header.signature);
    return (signature == "LE\0\0"sv || signature == "LX\0\0"sv) && header.page_size == page_size;
}

u64 header_after(std::string_view file, u64 stub) {
    u32 distance = 0;
    if (stub + pe::signature_pointer + sizeof distance <= file.size())
        std::memcpy(&distance, &file[stub + pe::signature_pointer], sizeof distance);
    return std::min<u64>(stub + distance, file.size());
}

class LinearLoader {
public:
    LinearLoader(ImageBuilder& builder, LinearPlace place)
        : builder_(builder),
          image_(builder.image),
          place_(place),
          header_(builder.from_file<Header>(place.header, "the LE or LX header")) {}

    void load() {
        image_.format = ImageFormat::le;
        place_objects();
        for (const Object& object : objects_) add_object(object);
        builder_.map(pieces_);
        for (const Object& object : objects_) {
            for (u32 i = 0; i < page_count_of(object); ++i)
                fix_page(object.first_page + i, object.base + i * page_size);
        }
        if (header_.entry_object != 0) image_.entry = object_number(header_.entry_object).base + header_.entry_offset;
        builder_.reserve_stack(header_.stack_size);
    }

private:
    template <class Entry>
    Entry entry_of(u32 table, u64 index, std::string_view what) const {
        return builder_.from_file<Entry>(place_.header + table + index * sizeof(Entry), what);
    }

    const Object& object_number(u32 number) const {
        if (number - 1 >= objects_.size()) builder_.fail("the file is damaged: it has no object {}", number);
        return objects_[number - 1];
    }

    static u32 page_count_of(const Object& object) {
        return static_cast<u32>(std::min(u64{object.page_count}, (u64{object.size} + page_size - 1) / page_size));
    }

    // An extender puts them anywhere. Here they keep the addresses that the file suggests, as in a disassembler.
    void place_objects() {
        builder_.check_section_count(header_.object_count);
        u64 free_from = lowest_base, total = 0;
        u32 shift = 0;
        for (u32 i = 0; i < header_.object_count; ++i) {
            Object& object = objects_.emplace_back(entry_of<Object>(header_.objects, i, "the object table"));
            if (i == 0 && builder_.options.base) shift = *builder_.options.base - object.base;
            if (shift % page_size != 0) builder_.fail("the base must be a multiple of {:#x}", page_size);
            const u64 base = std::max<u64>(object.base + shift, free_from);
            total += object.size;
            if (total > max_image_size || base + object.size > import_area)
                builder_.fail("its objects are over the limit of {} MiB, or reach {:#x}", max_image_size >> 20,
                              import_area);
            object.base = static_cast<Address>(base);
            free_from = (base + object.size + page_size - 1) / page_size * page_size;
        }
    }

    void add_object(const Object& object) {
        const bool is_writable = object.is_writable() || object.is_executable();
        image_.sections.push_back({fmt::format("object{}", image_.sections.size() + 1), object.base, object.size,
                                   object.is_executable() && object.is_32_bit()});
        for (u32 i = 0; i < page_count_of(object); ++i) {
            const ImageBuilder::Piece whole{object.base + i * page_size, page_size, {}, is_writable};
            add_page(object.first_page + i, whole);
        }
        const u64 stored = u64{page_count_of(object)} * page_size;
        if (stored < object.size) pieces_.push_back({object.base + stored, object.size - stored, {}, is_writable});
    }

    // Gives the page's kind, and its bytes in the file.
    std::pair<PageKind, std::string_view> stored_page(u32 number) const {
        const u64 first = place_.stub + header_.pages;
        if (header_.signature[1] == 'X') {
            const auto page = entry_of<LxPage>(header_.page_map, number - 1, "the page table");
            const bool has_own_area = page.kind == PageKind::iterated && header_.iterated_pages != 0;
            const u64 offset = u64{page.offset} << header_.last_page_size_or_shift % 32;
            const u64 area = has_own_area ? place_.stub + header_.iterated_pages : first;
            return {PageKind{page.kind}, builder_.file_bytes(area + offset, page.size, "a page")};
        }
        const auto page = entry_of<LePage>(header_.page_map, number - 1, "the page table");
        const u32 stored = page.number[0] << 16 | page.number[1] << 8 | page.number[2];
        if (stored == 0 || PageKind{page.kind} != PageKind::plain)
            return {stored == 0 ? PageKind::zeros : PageKind{page.kind}, {}};
        const bool is_short = stored == header_.page_count && header_.last_page_size_or_shift != 0;
        return {PageKind::plain, builder_.file_bytes(first + u64{stored - 1} * page_size,
                                                     is_short ? header_.last_page_size_or_shift : page_size, "a page")};
    }

    void add_page(u32 number, ImageBuilder::Piece whole) {
        const auto [kind, bytes] = stored_page(number);
        if (kind == PageKind::plain) whole.contents = bytes;
        pieces_.push_back(whole);
        if (kind == PageKind::iterated && !bytes.empty()) {
            add_repetitions(bytes, whole);
        } else if (kind != PageKind::plain && kind != PageKind::invalid && kind != PageKind::zeros) {
            builder_.fail("page {} is compressed; unpack the file first", number);
        }
    }

    // Each record has a count, a length, and the bytes to repeat.
    void add_repetitions(std::string_view records, const ImageBuilder::Piece& page) {
        struct Record {
            u16 count, length;
        };
        u64 filled = 0;
        for (Record record{}; records.size() >= sizeof record;) {
            std::memcpy(&record, records.data(), sizeof record);
            const std::string_view bytes = records.substr(sizeof record, record.length);
            const u64 size = u64{record.count} * record.length;
            if (size == 0) return;
            if (bytes.size() < record.length || filled + size > page_size)
                builder_.fail("the file is damaged: the page at {:#x} repeats too many bytes", page.address);
            for (u32 i = 0; i < record.count && bytes.find_first_not_of('\0') != bytes.npos; ++i) {
                builder_.count_read(sizeof(ImageBuilder::Piece));
                pieces_.push_back(
                    {page.address + filled + u64{i} * record.length, record.length, bytes, page.writable});
            }
            filled += size;
            records.remove_prefix(sizeof record + record.length);
        }
    }

    template <class Value>
    Value next() {
        builder_.count_read(sizeof(Value));
        return builder_.from_file<Value>(std::exchange(position_, position_ + sizeof(Value)), "the fix-up table");
    }

    void fix_page(u32 number, Address page) {
        const u64 table = place_.header + header_.fixups;
        const u64 end = table + entry_of<u32>(header_.fixup_pages, number, "the fix-up table");
        position_ = table + entry_of<u32>(header_.fixup_pages, number - 1, "the fix-up table");
        while (position_ < end) {
            const auto head = next<FixupHead>();
            // One that crosses into this page from the one before has a negative offset.
            const int offset_or_count = head.has_list ? next<u8>() : next<std::int16_t>();
            const Target target = read_target(head);
            if (!head.has_list) apply(head.source, page + offset_or_count, target);
            for (int i = 0; head.has_list && i < offset_or_count; ++i)
                apply(head.source, page + next<std::int16_t>(), target);
        }
    }

    struct Target {
        Address address = 0;
        u32 offset = 0; // within its object
        u16 selector = code_selector;
    };

    Target read_target(FixupHead head) {
        const u32 number = head.has_wide_object ? next<u16>() : next<u8>();
        const auto next_offset = [&]() -> u32 { return head.has_wide_offset ? next<u32>() : next<u16>(); };
        Target target;
        switch (head.target) {
        case FixupTarget::object:
            target.offset = head.source == FixupSource::selector ? 0 : next_offset();
            target.address = object_number(number).base + target.offset;
            target.selector = object_number(number).is_executable() ? code_selector : data_selector;
            break;
        case FixupTarget::import_by_ordinal:
            target.address = import_address(
                fmt::format("{}#{}", module_name(number), head.has_narrow_ordinal ? next<u8>() : next_offset()));
            break;
        case FixupTarget::import_by_name:
            target.address =
                import_address(std::string(name_at(place_.header + header_.imported_names + next_offset())));
            break;
        case FixupTarget::entry: builder_.fail("it has a fix-up through its entry table, which podlift does not read");
        }
        if (head.has_addend) target.address += head.has_wide_addend ? next<u32>() : next<u16>();
        return target;
    }

    Address import_address(const std::string& name) const {
        return builder_.import_named(name, ImageBuilder::Origin::other_library).address;
    }

    // A name comes after its length.
    std::string_view name_at(u64 offset) const {
        const auto length = builder_.from_file<u8>(offset, "an import's name");
        builder_.count_read(1 + length);
        return builder_.file_bytes(offset + 1, length, "an import's name");
    }

    std::string_view module_name(u32 number) const {
        u64 offset = place_.header + header_.imported_modules;
        for (u32 i = 1; i < number; ++i) offset += 1 + name_at(offset).size();
        return name_at(offset);
    }

    void apply(FixupSource source, Address place, const Target& target) {
        const auto store = [&](Address at, u32 value, unsigned size) { builder_.store(at, value, "a fix-up", size); };
        switch (source) {
        case FixupSource::byte: return store(place, target.address, 1);
        case FixupSource::selector: return store(place, target.selector, 2);
        case FixupSource::offset_16: return store(place, target.offset, 2);
        case FixupSource::far_16: store(place, target.offset, 2); return store(place + 2, target.selector, 2);
        case FixupSource::relative_32: return store(place, target.address - (place + 4), 4);
        case FixupSource::far_32: store(place + 4, target.selector, 2); [[fallthrough]];
        case FixupSource::offset_32: store(place, target.address, 4); return image_.relocations.push_back(place);
        }
        builder_.fail("the file is damaged: the fix-up at {:#x} is of type {}", place, static_cast<int>(source));
    }

    ImageBuilder& builder_;
    Image& image_;
    LinearPlace place_;
    Header header_;
    std::vector<Object> objects_; // at their addresses in the image
    std::vector<ImageBuilder::Piece> pieces_;
    u64 position_ = 0; // in the fix-up table
};

} // namespace

std::optional<LinearPlace> find_linear_executable(std::string_view file) {
    if (is_header(file, 0)) return LinearPlace();
    if (!file.starts_with("MZ") || file.substr(header_after(file, 0)).starts_with("PE\0\0"sv)) return std::nullopt;
    for (std::size_t stub = 0; stub != file.npos; stub = file.find("MZ", stub + 1)) {
        if (is_header(file, header_after(file, stub))) return LinearPlace{stub, header_after(file, stub)};
    }
    return std::nullopt;
}

void load_linear_executable(ImageBuilder& builder, LinearPlace place) { LinearLoader(builder, place).load(); }

} // namespace podlift::lifter
