#include "harness/engines/symbols.hpp"

#include <dlfcn.h>
#include <elf.h>

#include "support/error.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

template <class Record>
Record record_at(const std::string& bytes, std::size_t table, std::size_t index = 0) {
    Record record{};
    bytes.copy(reinterpret_cast<char*>(&record), sizeof record, table + index * sizeof record);
    return record;
}

} // namespace

Symbols read_symbols(const std::filesystem::path& file) {
    const std::string bytes = read_file(file);
    Symbols symbols;
    if (!bytes.starts_with(ELFMAG) || bytes.at(EI_CLASS) != ELFCLASS64) return symbols;
    const auto header = record_at<Elf64_Ehdr>(bytes, 0);
    const auto section = [&](std::size_t index) { return record_at<Elf64_Shdr>(bytes, header.e_shoff, index); };
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
        const Elf64_Shdr table = section(index);
        if (table.sh_type != (header.e_type == ET_DYN ? SHT_DYNSYM : SHT_SYMTAB)) continue;
        // The local symbols come first, and sh_info counts them.
        for (std::size_t number = table.sh_info; number < table.sh_size / sizeof(Elf64_Sym); ++number) {
            const auto symbol = record_at<Elf64_Sym>(bytes, table.sh_offset, number);
            const std::string name = &bytes.at(section(table.sh_link).sh_offset + symbol.st_name);
            if (symbol.st_shndx == SHN_UNDEF) {
                symbols.undefined.insert(name);
            } else if (symbol.st_shndx < SHN_LORESERVE && (section(symbol.st_shndx).sh_flags & SHF_GROUP) == 0) {
                symbols.defined.insert(name);
            }
        }
    }
    return symbols;
}

void* load_symbol(const std::filesystem::path& library, const std::string& name) {
    void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) throw Error("cannot load the port: {}", dlerror());
    return dlsym(handle, name.c_str());
}

} // namespace podlift::harness
