#include "lifter/image/elf_dynamic.hpp"

#include <algorithm>
#include <map>

namespace podlift::lifter {

namespace {

// DT_RELRSZ and DT_RELR, which glibc declares only from 2.36 on.
constexpr int packed_relocations_size = 35, packed_relocations = 36;

constexpr Elf32_Versym hidden_version = 0x8000;

class DynamicLinker {
public:
    DynamicLinker(ImageBuilder& builder, const ElfLayout& layout) : builder_(builder), layout_(layout) {}

    void link() {
        for (u64 at = u64{layout_.dynamic->p_vaddr} + layout_.bias;; at += sizeof(Elf32_Dyn)) {
            const auto entry = builder_.from_memory<Elf32_Dyn>(at, "the dynamic section");
            if (entry.d_tag == DT_NULL) break;
            tags_[entry.d_tag] = entry.d_un.d_val;
        }
        if (value(DT_RELASZ) != 0) builder_.fail("it has RELA relocations, which 32-bit x86 does not use");
        if (tags_.contains(DT_PLTGOT)) builder_.image.got = static_cast<Address>(address(DT_PLTGOT));
        read_versions();
        read_exports();
        apply_packed();
        // Some linkers count the PLT's relocations in DT_RELSZ too.
        const bool includes_plt = value(DT_JMPREL) - value(DT_REL) < value(DT_RELSZ);
        apply_table(address(DT_REL), value(DT_RELSZ));
        if (!includes_plt) apply_table(address(DT_JMPREL), value(DT_PLTRELSZ));
    }

private:
    u32 value(Elf32_Sword tag) const { return tags_.contains(tag) ? tags_.at(tag) : 0; }
    u64 address(Elf32_Sword tag) const { return u64{value(tag)} + layout_.bias; }
    std::string name(u32 offset) const { return builder_.name_at(address(DT_STRTAB) + offset, "a symbol's name"); }

    Elf32_Sym symbol(u64 index) const {
        return builder_.from_memory<Elf32_Sym>(address(DT_SYMTAB) + index * sizeof(Elf32_Sym), "a symbol");
    }

    // Only the hash tables tell how many dynamic symbols there are.
    u64 symbol_count() const {
        const auto word = [&](u64 table, u64 index) {
            return builder_.from_memory<u32>(table + 4 * index, "the symbol hash table");
        };
        if (tags_.contains(DT_HASH)) return word(address(DT_HASH), 1);
        if (!tags_.contains(DT_GNU_HASH)) return 0;
        const u64 header = address(DT_GNU_HASH);
        const u64 bucket_count = word(header, 0), first_hashed = word(header, 1), filter_words = word(header, 2);
        const u64 buckets = header + 16 + 4 * filter_words, chains = buckets + 4 * bucket_count;
        u64 last = 0;
        for (u64 i = 0; i < bucket_count; ++i) last = std::max<u64>(last, word(buckets, i));
        if (last < first_hashed) return first_hashed;
        while ((word(chains, last - first_hashed) & 1) == 0) ++last;
        return last + 1;
    }

    void read_versions() {
        u64 at = address(DT_VERDEF);
        for (u32 i = 0; i < std::min<u32>(value(DT_VERDEFNUM), hidden_version); ++i) {
            const auto version = builder_.from_memory<Elf32_Verdef>(at, "a symbol version");
            const auto detail = builder_.from_memory<Elf32_Verdaux>(at + version.vd_aux, "a symbol version");
            if ((version.vd_flags & VER_FLG_BASE) == 0) versions_[version.vd_ndx] = name(detail.vda_name);
            at += version.vd_next;
        }
    }

    void read_exports() {
        for (u64 index = 1, count = symbol_count(); index < count; ++index) {
            const Elf32_Sym entry = symbol(index);
            auto found = defined_symbol(entry, name(entry.st_name), builder_.image, layout_.bias);
            if (!found) continue;
            found->exported = true;
            if (tags_.contains(DT_VERSYM)) {
                const auto version = builder_.from_memory<Elf32_Versym>(address(DT_VERSYM) + 2 * index, "a version");
                found->version = versions_[version & ~hidden_version];
                found->default_version = (version & hidden_version) == 0;
            }
            builder_.add_symbol(std::move(*found));
        }
    }

    // RELR: an even word is an address, and an odd one is a bitmap of the 31 dwords that follow the last.
    void apply_packed() {
        u64 next = 0;
        for (u64 offset = 0; offset + 4 <= value(packed_relocations_size); offset += 4) {
            const auto word = builder_.from_memory<u32>(address(packed_relocations) + offset, "the relocation table");
            if ((word & 1) == 0) {
                next = u64{word} + layout_.bias;
                builder_.relocate(next, layout_.bias);
                next += 4;
                continue;
            }
            for (unsigned bit = 1; bit < 32; ++bit, next += 4) {
                if ((word >> bit & 1) != 0) builder_.relocate(next, layout_.bias);
            }
        }
    }

    void apply_table(u64 table, u64 size) {
        for (u64 offset = 0; offset + sizeof(Elf32_Rel) <= size; offset += sizeof(Elf32_Rel)) {
            const auto entry = builder_.from_memory<Elf32_Rel>(table + offset, "the relocation table");
            const unsigned type = ELF32_R_TYPE(entry.r_info);
            if (type != R_386_NONE) apply(type, entry.r_offset + layout_.bias, ELF32_R_SYM(entry.r_info));
        }
    }

    void apply(unsigned type, Address place, u32 index) {
        const auto addend = builder_.from_memory<u32>(place, "a relocation");
        const auto store = [&](u32 result) { builder_.bind(place, result, "a relocation"); };
        switch (type) {
        case R_386_RELATIVE: return builder_.relocate(place, layout_.bias);
        case R_386_32: return bind(place, index, addend);
        case R_386_JMP_SLOT: builder_.image.plt_slots.push_back(place); [[fallthrough]];
        case R_386_GLOB_DAT: return bind(place, index, 0);
        case R_386_PC32: return store(target(index) + addend - place);
        case R_386_IRELATIVE: return bind_ifunc(builder_, place, layout_.bias);
        case R_386_TLS_TPOFF: return store(addend + thread_offset(index));
        case R_386_TLS_TPOFF32: return store(addend - thread_offset(index));
        case R_386_TLS_DTPMOD32: return store(1);
        case R_386_TLS_DTPOFF32: return store(symbol(index).st_value);
        case R_386_TLS_DESC: return builder_.bind_import("tls_descriptor", place);
        case R_386_COPY: return builder_.copy_import(name(symbol(index).st_name), place, symbol(index).st_size);
        default: builder_.fail("the relocation at {:#x} has type {}, which podlift does not know", place, type);
        }
    }

    // The import's name, if the symbol stands for one. An optional hook that nothing provides is null instead.
    std::optional<std::string> imported(u32 index) const {
        const Elf32_Sym entry = symbol(index);
        if (index == STN_UNDEF) return std::nullopt;
        if (ELF32_ST_TYPE(entry.st_info) == STT_GNU_IFUNC) return name(entry.st_name);
        if (entry.st_shndx != SHN_UNDEF) return std::nullopt;
        const bool is_hook = entry.st_info == ELF32_ST_INFO(STB_WEAK, STT_NOTYPE);
        if (is_hook && !builder_.options.stubs.contains(name(entry.st_name))) return std::nullopt;
        return name(entry.st_name);
    }

    Address target(u32 index) {
        if (const auto import = imported(index)) return builder_.import_named(*import).address;
        const Elf32_Sym entry = symbol(index);
        if (entry.st_shndx == SHN_UNDEF) return 0;
        return entry.st_value + (entry.st_shndx == SHN_ABS ? 0 : layout_.bias);
    }

    void bind(Address place, u32 index, u32 addend) {
        if (const auto import = imported(index)) return builder_.bind_import(*import, place, addend);
        builder_.store(place, target(index) + addend, "a relocation");
        if (target(index) != 0) builder_.image.relocations.push_back(place);
    }

    // Thread-local variables lie below the thread pointer: the file's own, then 16 bytes for each imported one.
    u32 thread_offset(u32 index) {
        const Elf32_Sym entry = symbol(index);
        if (index == STN_UNDEF || entry.st_shndx != SHN_UNDEF) return entry.st_value - layout_.tls_size;
        const u32 number = thread_imports_.try_emplace(index, thread_imports_.size() + 1).first->second;
        return 0 - layout_.tls_size - 16 * number;
    }

    ImageBuilder& builder_;
    const ElfLayout& layout_;
    std::map<Elf32_Sword, u32> tags_;
    std::map<unsigned, std::string> versions_;
    std::map<u32, u32> thread_imports_;
};

} // namespace

std::optional<Symbol> defined_symbol(const Elf32_Sym& entry, std::string name, const Image& image, u32 bias) {
    const unsigned type = ELF32_ST_TYPE(entry.st_info);
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE) return std::nullopt;
    if (type != STT_NOTYPE && type != STT_OBJECT && type != STT_FUNC && type != STT_GNU_IFUNC) return std::nullopt;
    const Address address = entry.st_value + bias;
    return Symbol{.name = std::move(name),
                  .address = address,
                  .code = type != STT_OBJECT && image.in_code_section(address),
                  .ifunc = type == STT_GNU_IFUNC,
                  .size = entry.st_size,
                  .is_local = ELF32_ST_BIND(entry.st_info) == STB_LOCAL};
}

void link_elf(ImageBuilder& builder, const ElfLayout& layout) { DynamicLinker(builder, layout).link(); }

void bind_ifunc(ImageBuilder& builder, Address slot, u32 bias) {
    const Address resolver = builder.from_memory<u32>(slot, "a relocation") + bias;
    builder.bind_import(builder.ifunc_name(resolver), slot);
}

} // namespace podlift::lifter
