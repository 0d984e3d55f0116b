#include <algorithm>
#include <cstdlib>
#include <set>

#include "lifter/image/builder.hpp"
#include "lifter/image/pe_format.hpp"

namespace podlift::lifter {

namespace {

class PeLoader {
public:
    explicit PeLoader(ImageBuilder& builder) : builder_(builder), image_(builder.image) {}

    void load() {
        image_.format = ImageFormat::pe;
        read_headers();
        find_coff_tables();
        map_sections();
        refuse_other_contents();
        relocate();
        read_exports();
        read_coff_symbols();
        bind_imports();
        prepare_thread();
        if (optional_.entry != 0) image_.entry = static_cast<Address>(base_ + optional_.entry);
    }

private:
    u64 find_signature() const {
        // A DOS program has its relocations, or its code, where later formats say where their header is.
        constexpr u64 dos_relocations = 0x18, extended_header_size = 0x40;
        const bool is_extended = builder_.from_file<u16>(dos_relocations, "the DOS header") >= extended_header_size;
        if (is_extended || image_.file.size() >= extended_header_size) {
            const u64 start = builder_.from_file<u32>(pe::signature_pointer, "the DOS header");
            if (is_extended || start + 4 <= image_.file.size()) {
                const std::string_view signature =
                    builder_.file_bytes(start, 4, "the PE signature (unless it is a DOS program)");
                if (signature == std::string_view("PE\0\0", 4)) return start;
                if (signature.starts_with("NE"))
                    builder_.fail("a 16-bit Windows or OS/2 program (NE); podlift reads only 32-bit x86");
            }
        }
        builder_.fail("a 16-bit DOS program, with no PE, LE or LX part; podlift reads only 32-bit x86");
    }

    // Such a file holds no x86 code to lift, though it has sections that claim to.
    void refuse_other_contents() const {
        constexpr u32 flags_offset = 16, is_only_il = 1;
        const u32 header = directory(pe::DirectoryKind::dotnet).address;
        if (header != 0 && (image_.dword_at(base_ + header + flags_offset).value_or(0) & is_only_il) != 0)
            builder_.fail("a .NET assembly, whose code is IL and not x86");
        for (const Section& section : image_.sections) {
            // Microsoft's incremental linker also begins a file with empty room for code.
            const bool is_room_to_unpack = &section == image_.sections.data() && section.code && !section.file_offset &&
                                           section.name != ".textbss" && image_.sections.size() > 1;
            const bool is_unpacker = std::set<std::string>{".aspack", ".petite", ".MPRESS2"}.contains(section.name) &&
                                     base_ + optional_.entry - section.address < section.size;
            if (is_room_to_unpack || is_unpacker) {
                builder_.fail(
                    "a packed file, as its section {} shows: its code is only there once it runs. Unpack it first, "
                    "as with `upx -d`",
                    section.name);
            }
        }
    }

    void read_headers() {
        const u64 start = find_signature();
        header_ = builder_.from_file<pe::FileHeader>(start + 4, "the PE header");
        optional_offset_ = start + 4 + sizeof header_;
        optional_ = builder_.from_file<pe::OptionalHeader>(optional_offset_, "the PE header");
        if (optional_.magic == pe::magic_64) builder_.fail("a 64-bit PE file; podlift reads only 32-bit x86");
        if (header_.machine != pe::machine_i386) {
            builder_.fail("a PE file for machine {:#x}; podlift reads only 32-bit x86", u16{header_.machine});
        }
        if (optional_.magic != pe::magic_32) builder_.fail("the file is damaged: it has no PE32 optional header");
        base_ = builder_.options.base.value_or(u32{optional_.image_base});
        if (base_ % 0x1000 != 0) builder_.fail("the base {:#x} is not a multiple of 0x1000", base_);
    }

    pe::Directory directory(pe::DirectoryKind kind) const {
        const auto index = static_cast<u32>(kind);
        if (index >= optional_.directory_count) return {};
        const u64 offset = optional_offset_ + sizeof optional_ + index * sizeof(pe::Directory);
        return builder_.from_file<pe::Directory>(offset, "the PE header");
    }

    // Windows never reads them, and stripped files can keep a stale pointer: so a bad one is no error.
    void find_coff_tables() {
        const u64 size = u64{header_.symbol_count} * sizeof(pe::CoffSymbol);
        if (header_.symbol_table == 0 || header_.symbol_table + size > image_.file.size()) return;
        symbol_count_ = header_.symbol_count;
        strings_ = std::string_view(image_.file).substr(header_.symbol_table + size);
    }

    std::string section_name(const pe::SectionHeader& section) const {
        const std::string name = builder_.name_in({section.name, sizeof section.name}, 0);
        const bool in_string_table = name.starts_with('/') && !strings_.empty();
        return in_string_table ? builder_.name_in(strings_, std::strtoul(name.c_str() + 1, nullptr, 10)) : name;
    }

    void map_sections() {
        builder_.check_section_count(header_.section_count);
        const u64 alignment = std::clamp(u32{optional_.section_alignment}, 1U, 0x10000U);
        const u64 table = optional_offset_ + header_.optional_header_size;
        std::vector<ImageBuilder::Piece> pieces{
            {base_, optional_.headers_size, builder_.file_bytes(0, optional_.headers_size, "the PE header"), false}};
        for (u64 i = 0; i < header_.section_count; ++i) {
            const auto section =
                builder_.from_file<pe::SectionHeader>(table + i * sizeof(pe::SectionHeader), "the section table");
            const std::string name = section_name(section);
            // Watcom's linker leaves VirtualSize 0, and gives .bss a raw size but no place in the file.
            const u32 size = section.virtual_size != 0 ? section.virtual_size : section.raw_size;
            const u64 mapped = (size + alignment - 1) / alignment * alignment;
            u64 stored = section.raw_offset == 0 ? 0 : std::min(u64{section.raw_size}, mapped);
            // The file may end without the padding of its last section.
            if (u64{section.raw_offset} + size <= image_.file.size())
                stored = std::min(stored, image_.file.size() - section.raw_offset);
            const bool code = (section.flags & (pe::section_code | pe::section_executable)) != 0;
            pieces.push_back({base_ + section.address, mapped,
                              builder_.file_bytes(section.raw_offset, stored, "section " + name),
                              code || (section.flags & pe::section_writable) != 0});
            image_.sections.push_back({name, static_cast<Address>(base_ + section.address), size, code});
            if (stored != 0) image_.sections.back().file_offset = section.raw_offset;
        }
        builder_.map(pieces);
    }

    void relocate() {
        const pe::Directory table = directory(pe::DirectoryKind::relocations);
        const u32 shift = static_cast<u32>(base_) - optional_.image_base;
        if (table.address == 0 || table.size == 0) {
            if (shift == 0) return;
            builder_.fail("it has no relocations, so it loads only at {:#x}, not at {:#x}", u32{optional_.image_base},
                          base_);
        }
        // Windows does not read the table at the linked base, and tools that strip it may leave its address.
        if (shift == 0 && image_.bytes_at(base_ + table.address).empty()) return;
        const u64 end = base_ + table.address + table.size;
        for (u64 at = base_ + table.address; at + sizeof(pe::RelocationBlock) <= end;) {
            const auto block = builder_.from_memory<pe::RelocationBlock>(at, "the relocation table");
            if (block.size < sizeof block) break;
            for (u64 next = at + sizeof block; next + 2 <= std::min(at + block.size, end); next += 2) {
                const auto entry = builder_.from_memory<u16>(next, "the relocation table");
                const unsigned type = entry >> 12;
                if (type == pe::relocation_dword) {
                    builder_.relocate(base_ + block.page + (entry & 0xfff), shift);
                } else if (type != pe::relocation_padding && shift != 0) {
                    builder_.fail("cannot move it to {:#x}: it has a relocation of type {}", base_, type);
                }
            }
            at += block.size;
        }
    }

    template <class Value>
    Value export_field(u32 table, u64 index) const {
        return builder_.from_memory<Value>(base_ + table + index * sizeof(Value), "the export table");
    }

    void read_exports() {
        const pe::Directory where = directory(pe::DirectoryKind::exports);
        if (where.address == 0) return;
        const auto table = export_field<pe::ExportDirectory>(where.address, 0);
        const auto add = [&](std::string name, u32 index) {
            const auto offset = export_field<u32>(table.addresses, index);
            const bool forwarded = offset - where.address < where.size;
            const auto address = static_cast<Address>(base_ + offset);
            if (forwarded) {
                image_.forwarded_exports.emplace_back(std::move(name), builder_.name_at(address, "a forwarded export"));
            } else if (offset != 0) {
                builder_.add_symbol({std::move(name), address, image_.in_code_section(address), true});
            }
        };
        constexpr u32 max_ordinals = 0x10000;
        std::set<u32> named;
        for (u32 i = 0; i < std::min(u32{table.name_count}, max_ordinals); ++i) {
            const auto index = export_field<u16>(table.name_ordinals, i);
            add(builder_.name_at(base_ + export_field<u32>(table.names, i), "an export's name"), index);
            named.insert(index);
        }
        for (u32 index = 0; index < std::min(u32{table.address_count}, max_ordinals); ++index) {
            if (!named.contains(index)) add(fmt::format("#{}", table.first_ordinal + index), index);
        }
    }

    void read_coff_symbols() {
        for (u64 i = 0; i < symbol_count_; ++i) {
            const auto symbol =
                builder_.from_file<pe::CoffSymbol>(header_.symbol_table + i * sizeof(pe::CoffSymbol), "a symbol");
            i += symbol.auxiliary_count;
            const bool is_function = symbol.type == pe::symbol_function;
            const bool is_section = symbol.auxiliary_count != 0 && !is_function;
            if (symbol.storage_class != pe::symbol_external && symbol.storage_class != pe::symbol_static) continue;
            if (is_section || symbol.section == 0 || symbol.section > image_.sections.size()) continue;

            u32 long_name = 0;
            std::memcpy(&long_name, symbol.name + 4, 4);
            std::string name =
                symbol.name[0] == 0 ? builder_.name_in(strings_, long_name) : builder_.name_in({symbol.name, 8}, 0);
            const Section& section = image_.sections[symbol.section - 1];
            if (name.starts_with('.') || symbol.value >= section.size) continue;
            if (name.starts_with('_')) name.erase(0, 1); // the compiler's prefix, which exports do not have
            builder_.add_symbol({.name = std::move(name),
                                 .address = section.address + symbol.value,
                                 .code = section.code,
                                 .is_local = symbol.storage_class == pe::symbol_static});
        }
    }

    void bind_imports() {
        const pe::Directory table = directory(pe::DirectoryKind::imports);
        if (table.address == 0) return;
        for (u64 at = base_ + table.address;; at += sizeof(pe::ImportDescriptor)) {
            const auto library = builder_.from_memory<pe::ImportDescriptor>(at, "the import table");
            if (library.library_name == 0 || library.slots == 0) return;
            const std::string file = builder_.name_at(base_ + library.library_name, "a library's name");
            using enum ImageBuilder::Origin;
            const ImageBuilder::Origin origin = is_c_runtime(file) ? may_be_c_library : other_library;
            const u64 lookup = base_ + (library.lookup_table != 0 ? library.lookup_table : library.slots);
            for (u64 offset = 0;; offset += 4) {
                const auto entry = builder_.from_memory<u32>(lookup + offset, "an import");
                if (entry == 0) break;
                // Binding has overwritten the only table with the addresses on one version of Windows.
                const bool is_name_lost = library.lookup_table == 0 && library.time_stamp != 0 &&
                                          image_.bytes_at(base_ + entry).empty() && entry >> 16 != 0x8000;
                const std::string stem = file.substr(0, file.rfind('.'));
                constexpr u32 hint_size = 2;
                const std::string name = is_name_lost ? fmt::format("{}@{:x}", stem, entry)
                                         : (entry & pe::import_by_ordinal) != 0
                                             ? fmt::format("{}#{}", stem, entry & 0xffff)
                                             : builder_.name_at(base_ + entry + hint_size, "an import's name");
                builder_.bind_import(name, base_ + library.slots + offset, 0, origin);
            }
        }
    }

    void prepare_thread() {
        // A library runs on the stack of the program that has loaded it.
        if ((header_.characteristics & pe::file_is_dll) == 0) builder_.reserve_stack(optional_.stack_reserve);
        const pe::Directory where = directory(pe::DirectoryKind::thread_storage);
        if (where.address == 0) return;
        const auto table = builder_.from_memory<pe::ThreadStorageDirectory>(base_ + where.address, "the TLS table");
        if (table.data_end < table.data_begin) builder_.fail("the file is damaged: its TLS data ends before it begins");
        constexpr Address array_pointer = 0xfd80002c; // fs:[0x2c]
        image_.thread.data = array_pointer;
        image_.thread.data_size = sizeof array_pointer;
        image_.thread.data_source =
            builder_.place_thread_storage(table.data_begin, table.data_end - table.data_begin, table.zero_fill);
        if (table.index_address != 0) builder_.bind(table.index_address, 0, "the TLS index");
    }

    ImageBuilder& builder_;
    Image& image_;
    pe::FileHeader header_{};
    pe::OptionalHeader optional_{};
    u64 optional_offset_ = 0;
    u64 base_ = 0;
    u32 symbol_count_ = 0;
    std::string_view strings_;
};

} // namespace

void load_pe(ImageBuilder& builder) { PeLoader(builder).load(); }

} // namespace podlift::lifter
