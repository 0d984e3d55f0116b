#include "lifter/image/builder.hpp"

#include <algorithm>
#include <tuple>

namespace podlift::lifter {

namespace {

constexpr u64 page = 0x1000;
constexpr std::size_t max_imports = 0x10000, max_entries = 4'000'000, max_name_length = 4096;
constexpr Address variable_area = import_area + max_imports * import_size;
constexpr u32 variable_area_size = 0xf0000; // the C library follows
constexpr u64 max_sections = 1000;

void write_import(const Import& import, const LoadOptions& options, u8* code) {
    if (import.has_body) {
        constexpr u32 jump_length = 5;
        const u32 distance = find_in_c_library(import.name)->address - (import.address + jump_length);
        code[0] = 0xe9; // jmp rel32
        std::memcpy(code + 1, &distance, 4);
        return;
    }
    if (!import.stubbed) {
        code[0] = 0x0f; // ud2
        code[1] = 0x0b;
        return;
    }
    const ImportStub stub = options.stubs.contains(import.name) ? options.stubs.at(import.name) : ImportStub();
    code[0] = 0xb8; // mov eax, imm32
    std::memcpy(code + 1, &stub.returns, 4);
    code[5] = stub.pops == 0 ? 0xc3 : 0xc2; // ret, or ret imm16
    if (stub.pops != 0) std::memcpy(code + 6, &stub.pops, 2);
}

} // namespace

void ImageBuilder::check_section_count(u64 count) const {
    if (count > max_sections) fail("over the limit of {} sections", max_sections);
}

// Tables and names can overlap, so the file's size does not bound them.
void ImageBuilder::count_read(u64 size) {
    bytes_read_ += size;
    if (bytes_read_ > max_image_size) fail("its tables and names are over the limit of {} MiB", max_image_size >> 20);
}

std::string ImageBuilder::name_in(std::string_view table, u64 offset) {
    if (offset >= table.size()) return "";
    const std::string_view rest = table.substr(offset, max_name_length), name = rest.substr(0, rest.find('\0'));
    count_read(name.size());
    return std::string(name);
}

std::string_view ImageBuilder::file_bytes(u64 offset, u64 size, std::string_view what) const {
    if (size == 0) return {};
    if (offset + size > image.file.size()) {
        fail("the file is truncated: it has {} bytes, and {} ends at {}", image.file.size(), what, offset + size);
    }
    return std::string_view(image.file).substr(offset, size);
}

void ImageBuilder::map(const std::vector<Piece>& pieces) {
    u64 total = 0;
    std::map<u64, bool> writable_by_page;
    for (const Piece& piece : pieces) {
        if (piece.size == 0) continue;
        const u64 end = piece.address + piece.size;
        total += piece.size;
        if (total > max_image_size) fail("the loaded image is over the limit of {} MiB", max_image_size >> 20);
        if (end > import_area) fail("the image reaches {:#x}, and must end below {:#x}", end, import_area);
        for (u64 at = piece.address / page * page; at < end; at += page) writable_by_page[at] |= piece.writable;
    }
    if (writable_by_page.empty()) fail("there is nothing to load");

    auto& segments = image.segments;
    for (const auto& [address, writable] : writable_by_page) {
        if (segments.empty() || segments.back().end() != address || segments.back().writable != writable) {
            segments.push_back({static_cast<Address>(address), {}, writable});
        }
        segments.back().bytes.resize(segments.back().bytes.size() + page);
    }
    for (const Piece& piece : pieces) {
        std::string_view rest = piece.contents.substr(0, piece.size);
        if (!rest.empty()) {
            image.from_file.push_back({static_cast<Address>(piece.address),
                                       static_cast<u32>(rest.data() - image.file.data()),
                                       static_cast<u32>(rest.size())});
        }
        for (u64 at = piece.address; !rest.empty();) {
            const std::size_t count = rest.copy(reinterpret_cast<char*>(&byte_at(at, "a section")), page - at % page);
            rest.remove_prefix(count);
            at += count;
        }
    }
}

u8& ImageBuilder::byte_at(u64 address, std::string_view what) const {
    const auto after = std::ranges::upper_bound(image.segments, address, {}, &Segment::address);
    if (after == image.segments.begin() || address >= after[-1].end()) {
        fail("the file is damaged: {} at {:#x} lies outside the image", what, address);
    }
    return after[-1].bytes[address - after[-1].address];
}

std::string ImageBuilder::name_at(u64 address, std::string_view what) {
    std::string name;
    while (const u8 letter = byte_at(address + name.size(), what)) {
        if (name.size() == max_name_length) fail("the file is damaged: {} at {:#x} has no end", what, address);
        name += static_cast<char>(letter);
    }
    count_read(name.size());
    return name;
}

void ImageBuilder::store(u64 address, u32 value, std::string_view what, unsigned size) {
    count_entry();
    for (unsigned i = 0; i < size; ++i) byte_at(address + i, what) = static_cast<u8>(value >> 8 * i);
}

void ImageBuilder::bind(u64 slot, u32 value, std::string_view what) {
    store(slot, value, what);
    image.bound_slots.push_back(static_cast<Address>(slot));
}

void ImageBuilder::relocate(u64 address, u32 amount) {
    store(address, from_memory<u32>(address, "a relocation") + amount, "a relocation");
    image.relocations.push_back(static_cast<Address>(address));
}

void ImageBuilder::add_symbol(Symbol symbol) {
    count_entry();
    if (symbol.name.empty()) return;
    if (symbol.ifunc) ifunc_names_.try_emplace(symbol.address, symbol.name);
    image.symbols.push_back(std::move(symbol));
}

std::string ImageBuilder::ifunc_name(Address resolver) const {
    const auto found = ifunc_names_.find(resolver);
    return found != ifunc_names_.end() ? found->second : fmt::format("ifunc_{:x}", resolver);
}

void ImageBuilder::count_entry() {
    if (++entries_ > max_entries) fail("over the limit of {} symbols and relocations", max_entries);
}

const LibraryName* ImageBuilder::stand_in_for(const std::string& name, Origin origin) const {
    return origin == Origin::other_library || options.stubs.contains(name) ? nullptr : find_in_c_library(name);
}

Import& ImageBuilder::import_named(const std::string& name, Origin origin) {
    const auto [place, added] = import_numbers_.try_emplace(name, image.imports.size());
    if (added) {
        if (image.imports.size() == max_imports) fail("over the limit of {} imports", max_imports);
        const Address address = import_area + static_cast<u32>(place->second) * import_size;
        Import& import = image.imports.emplace_back(Import{name, address, options.stubs.contains(name)});
        import.ships = import.stubbed && options.stubs.at(name).ships;
        if (const LibraryName* body = stand_in_for(name, origin); body && body->kind != LibraryName::Kind::variable) {
            import.has_body = import.stubbed = import.ships = uses_c_library_ = true;
            uses_heap_ |= body->kind == LibraryName::Kind::allocator;
        }
    }
    return image.imports[place->second];
}

const Bytes* ImageBuilder::value_of(const std::string& name) const {
    const auto found = options.stubs.find(name);
    return found == options.stubs.end() || !found->second.value ? nullptr : &*found->second.value;
}

Address ImageBuilder::place_variable(const std::string& name) {
    const auto [place, is_new] = variable_addresses_.try_emplace(name, variable_area + variable_bytes_.size());
    if (!is_new) return place->second;
    const Bytes& value = *value_of(name);
    variable_bytes_.insert(variable_bytes_.end(), value.begin(), value.end());
    variable_bytes_.resize((variable_bytes_.size() + import_size - 1) / import_size * import_size);
    if (variable_bytes_.size() > variable_area_size)
        fail("its imported variables are over the limit of {} KiB", variable_area_size >> 10);
    image.variables.push_back(name);
    return place->second;
}

void ImageBuilder::reserve_stack(u64 size) {
    const u64 whole_pages = (size + page - 1) / page * page;
    image.thread.stack_size = static_cast<u32>(std::clamp<u64>(whole_pages, least_stack_size, greatest_stack_size));
}

Address ImageBuilder::place_thread_storage(u64 source, u64 size, u64 zeros) {
    // The pointer for fs:[0x2c] comes first, then the array that it points to, and then the array's only block.
    constexpr u32 array_offset = 4, block_offset = 16;
    if (size + zeros > variable_area_size - block_offset - variable_bytes_.size())
        fail("its thread-local storage is over the limit of {} KiB", variable_area_size >> 10);
    const Address start = variable_area + static_cast<u32>(variable_bytes_.size());
    const u32 head[] = {start + array_offset, start + block_offset, 0, 0};
    const auto* const head_bytes = reinterpret_cast<const u8*>(head);
    variable_bytes_.insert(variable_bytes_.end(), head_bytes, head_bytes + sizeof head);
    for (u64 i = 0; i < size; ++i) variable_bytes_.push_back(byte_at(source + i, "the thread-local storage"));
    variable_bytes_.resize((variable_bytes_.size() + zeros + import_size - 1) / import_size * import_size);

    // A port with an external image takes these bytes from the player's file too.
    const auto holds_it = [&](const FileBytes& part) { return source - part.address < part.size; };
    if (const auto part = std::ranges::find_if(image.from_file, holds_it); part != image.from_file.end()) {
        const auto skipped = static_cast<u32>(source - part->address);
        image.from_file.push_back({start + block_offset, part->offset + skipped,
                                   static_cast<u32>(std::min<u64>(size, part->size - skipped))});
    }
    return start;
}

void ImageBuilder::copy_import(const std::string& name, Address place, u32 size) {
    if (const Bytes* value = value_of(name)) {
        // A dword also serves for a char or a short.
        if (value->size() > std::max(size, 4U))
            fail("the imported variable at {:#x} has {} bytes, and its `value` has {}", place, size, value->size());
        for (u32 i = 0; i < size && i < value->size(); ++i)
            byte_at(u64{place} + i, "an imported variable") = (*value)[i];
        image.variables.push_back(name);
        return;
    }
    Import& import = import_named(name);
    import.copy = place;
    import.copy_size = size;
}

void ImageBuilder::bind_import(const std::string& name, u64 slot, u32 addend, Origin origin) {
    if (value_of(name) != nullptr) return bind(slot, place_variable(name) + addend, "an import's slot");
    // One of the library's variables takes its place among the imports too, so that no other's address depends on it.
    Import& import = import_named(name, origin);
    if (const LibraryName* own = stand_in_for(name, origin); own && own->kind == LibraryName::Kind::variable) {
        uses_c_library_ = true;
        return bind(slot, own->address + addend, "an import's slot");
    }
    bind(slot, import.address + addend, "an import's slot");
    if (addend == 0) import.slots.push_back(static_cast<Address>(slot));
}

void ImageBuilder::finish() {
    u64 total = 0;
    for (const Section& section : image.sections) total += section.size;
    if (total > max_image_size) fail("its sections are over the limit of {} MiB", max_image_size >> 20);

    if (!image.imports.empty()) {
        constexpr u8 int3 = 0xcc;
        Bytes code((image.imports.size() * import_size + page - 1) / page * page, int3);
        for (const Import& import : image.imports) write_import(import, options, &code[import.address - import_area]);
        image.segments.push_back({.address = import_area, .bytes = std::move(code), .readable = false});
    }
    if (!variable_bytes_.empty()) {
        variable_bytes_.resize((variable_bytes_.size() + page - 1) / page * page);
        image.segments.push_back({variable_area, std::move(variable_bytes_), true});
    }
    if (uses_c_library_) add_c_library(image, uses_heap_ ? options.heap_size : 0);
    std::ranges::sort(image.plt_slots);
    // A real loader may bind these only when they are first called.
    image.bound_slots.insert(image.bound_slots.end(), image.plt_slots.begin(), image.plt_slots.end());
    std::ranges::sort(image.bound_slots);
    std::ranges::sort(image.relocations);
    image.relocations.erase(std::unique(image.relocations.begin(), image.relocations.end()), image.relocations.end());

    // Exports come first at each address, and stand for their copies in the full symbol table.
    auto& symbols = image.symbols;
    std::ranges::sort(symbols, {}, [](const Symbol& symbol) {
        return std::tuple(symbol.address, std::string_view(symbol.name), !symbol.exported,
                          std::string_view(symbol.version));
    });
    const auto repeats = [](const Symbol& first, const Symbol& next) {
        return first.address == next.address && first.name == next.name && !next.exported;
    };
    symbols.erase(std::unique(symbols.begin(), symbols.end(), repeats), symbols.end());
    std::ranges::sort(symbols, {}, [](const Symbol& symbol) {
        return std::tuple(symbol.address, !symbol.exported, !symbol.default_version, std::string_view(symbol.name),
                          std::string_view(symbol.version));
    });
}

} // namespace podlift::lifter
