#include <algorithm>

#include "lifter/image/elf_dynamic.hpp"

namespace podlift::lifter {

namespace {

class ElfLoader {
public:
    explicit ElfLoader(ImageBuilder& builder) : builder_(builder), image_(builder.image) {}

    void load() {
        image_.format = ImageFormat::elf;
        read_headers();
        choose_bias();
        map_segments();
        list_sections();
        if (layout_.dynamic) link_elf(builder_, layout_);
        for (const Elf32_Shdr& section : sections_) {
            if (section.sh_type == SHT_SYMTAB) read_symbols(section);
        }
        if (!layout_.dynamic) link_static();
        if (header_.e_entry != 0) image_.entry = header_.e_entry + layout_.bias;
    }

private:
    template <class Entry>
    std::vector<Entry> read_table(u64 offset, u64 count, std::string_view what) const {
        const std::string_view bytes = builder_.file_bytes(offset, count * sizeof(Entry), what);
        builder_.count_read(bytes.size());
        std::vector<Entry> entries(count);
        std::ranges::copy(bytes, reinterpret_cast<char*>(entries.data()));
        return entries;
    }

    void read_headers() {
        header_ = builder_.from_file<Elf32_Ehdr>(0, "the ELF header");
        if (header_.e_ident[EI_CLASS] == ELFCLASS64) builder_.fail("a 64-bit ELF file; podlift reads only 32-bit x86");
        if (header_.e_ident[EI_CLASS] != ELFCLASS32 || header_.e_machine != EM_386) {
            builder_.fail("an ELF file for machine {}; podlift reads only 32-bit x86", header_.e_machine);
        }
        if (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) {
            builder_.fail("not an executable or a shared library; link an object file first");
        }
        segments_ = read_table<Elf32_Phdr>(header_.e_phoff, header_.e_phnum, "the program header table");
        sections_ = read_table<Elf32_Shdr>(header_.e_shoff, header_.e_shnum, "the section table");
        builder_.check_section_count(std::max(segments_.size(), sections_.size()));
    }

    void choose_bias() {
        const auto first = std::ranges::find(segments_, u32{PT_LOAD}, &Elf32_Phdr::p_type);
        if (first == segments_.end()) builder_.fail("there is nothing to load");
        const Address linked = first->p_vaddr & ~0xfffU;
        const Address base =
            builder_.options.base.value_or(header_.e_type == ET_DYN && linked == 0 ? default_library_base : linked);
        if (base % 0x1000 != 0) builder_.fail("the base {:#x} is not a multiple of 0x1000", base);
        if (header_.e_type == ET_EXEC && base != linked) {
            builder_.fail("it has no relocations, so it loads only at {:#x}, not at {:#x}", linked, base);
        }
        if (base < linked) builder_.fail("it is linked at {:#x}, and cannot load below that", linked);
        layout_.bias = base - linked;
    }

    void map_segments() {
        std::vector<ImageBuilder::Piece> pieces;
        for (const Elf32_Phdr& segment : segments_) {
            if (segment.p_type == PT_DYNAMIC) layout_.dynamic = segment;
            if (segment.p_type == PT_TLS) {
                const u32 alignment = std::max(segment.p_align, 1U);
                layout_.tls_size = (segment.p_memsz + alignment - 1) / alignment * alignment;
                prepare_thread_storage(segment);
            }
            if (segment.p_type == PT_GNU_STACK) builder_.reserve_stack(segment.p_memsz);
            if (segment.p_type != PT_LOAD) continue;
            pieces.push_back({u64{segment.p_vaddr} + layout_.bias, segment.p_memsz,
                              builder_.file_bytes(segment.p_offset, segment.p_filesz, "a segment"),
                              (segment.p_flags & (PF_W | PF_X)) != 0});
        }
        builder_.map(pieces);
        if (!image_.read(image_.thread.data_source, image_.thread.data_size))
            builder_.fail("the file is damaged: its thread-local storage lies outside the image");
    }

    // The storage ends at the base of gs. An access beyond the room that a thread has there is a fault.
    void prepare_thread_storage(const Elf32_Phdr& segment) {
        constexpr Address end = 0xfd820000;
        constexpr u32 room = 0x8000;
        const u32 skipped = layout_.tls_size - std::min(layout_.tls_size, room);
        const u32 initialised = std::min({segment.p_filesz, segment.p_memsz, layout_.tls_size});
        if (initialised <= skipped) return;
        image_.thread.data = end - layout_.tls_size + skipped;
        image_.thread.data_source = segment.p_vaddr + layout_.bias + skipped;
        image_.thread.data_size = initialised - skipped;
    }

    std::string_view string_table(u32 index) const {
        if (index >= sections_.size()) return {};
        return builder_.file_bytes(sections_[index].sh_offset, sections_[index].sh_size, "a string table");
    }

    void list_sections() {
        for (const Elf32_Shdr& section : sections_) {
            const Address address = section.sh_addr + layout_.bias;
            if ((section.sh_flags & (SHF_ALLOC | SHF_TLS)) != SHF_ALLOC || section.sh_size == 0) continue;
            const std::string name = builder_.name_in(string_table(header_.e_shstrndx), section.sh_name);
            if (!is_inside_segment(section))
                builder_.fail("the file is damaged: section {} lies outside the image", name);
            image_.sections.push_back({name, address, section.sh_size, (section.sh_flags & SHF_EXECINSTR) != 0});
            if (name == ".got.plt") image_.got = address;
        }
        if (!image_.sections.empty()) return;
        for (const Elf32_Phdr& segment : segments_) {
            if (segment.p_type != PT_LOAD) continue;
            image_.sections.push_back(
                {"LOAD", segment.p_vaddr + layout_.bias, segment.p_memsz, (segment.p_flags & PF_X) != 0});
        }
    }

    bool is_inside_segment(const Elf32_Shdr& section) const {
        return std::ranges::any_of(segments_, [&](const Elf32_Phdr& segment) {
            return segment.p_type == PT_LOAD && section.sh_addr >= segment.p_vaddr &&
                   u64{section.sh_addr} + section.sh_size <= u64{segment.p_vaddr} + segment.p_memsz;
        });
    }

    void read_symbols(const Elf32_Shdr& table) {
        const std::string_view names = string_table(table.sh_link);
        for (const auto& entry :
             read_table<Elf32_Sym>(table.sh_offset, table.sh_size / sizeof(Elf32_Sym), "a symbol table")) {
            auto symbol = defined_symbol(entry, builder_.name_in(names, entry.st_name), image_, layout_.bias);
            if (!symbol) continue;
            if (symbol->name == "_GLOBAL_OFFSET_TABLE_") image_.got = symbol->address;
            symbol->exported = !layout_.dynamic && ELF32_ST_BIND(entry.st_info) != STB_LOCAL;
            builder_.add_symbol(std::move(*symbol));
        }
    }

    // A static executable fills the slots of its IFUNCs itself, in start-up code that never runs here.
    void link_static() {
        for (const Elf32_Shdr& table : sections_) {
            if (table.sh_type != SHT_REL || (table.sh_flags & SHF_ALLOC) == 0) continue;
            for (const auto& entry :
                 read_table<Elf32_Rel>(table.sh_offset, table.sh_size / sizeof(Elf32_Rel), "a relocation table")) {
                if (ELF32_R_TYPE(entry.r_info) != R_386_IRELATIVE) continue;
                bind_ifunc(builder_, entry.r_offset + layout_.bias, layout_.bias);
            }
        }
    }

    ImageBuilder& builder_;
    Image& image_;
    Elf32_Ehdr header_{};
    std::vector<Elf32_Phdr> segments_;
    std::vector<Elf32_Shdr> sections_;
    ElfLayout layout_;
};

} // namespace

void load_elf(ImageBuilder& builder) { ElfLoader(builder).load(); }

} // namespace podlift::lifter
