#pragma once

#include "support/types.hpp"

// The structures of a PE32 file, as Microsoft's "PE Format" specification lays them out.
namespace podlift::lifter::pe {

inline constexpr u32 signature_pointer = 0x3c;
inline constexpr u16 machine_i386 = 0x14c, magic_32 = 0x10b, magic_64 = 0x20b;
inline constexpr u16 file_is_dll = 0x2000;
inline constexpr u32 section_code = 0x20, section_executable = 0x20000000, section_writable = 0x80000000;
inline constexpr u32 import_by_ordinal = 0x80000000;
inline constexpr unsigned relocation_padding = 0, relocation_dword = 3;
inline constexpr u8 symbol_external = 2, symbol_static = 3;
inline constexpr u16 symbol_function = 0x20;

enum class DirectoryKind : u32 { exports = 0, imports = 1, relocations = 5, thread_storage = 9, dotnet = 14 };

#pragma pack(push, 1)

struct FileHeader {
    u16 machine, section_count;
    u32 time_stamp, symbol_table, symbol_count;
    u16 optional_header_size, characteristics;
};

struct OptionalHeader {
    u16 magic, linker_version;
    u32 code_size, data_size, bss_size, entry, code_base, data_base;
    u32 image_base, section_alignment, file_alignment;
    u32 versions[4];
    u32 image_size, headers_size, checksum;
    u16 subsystem, dll_characteristics;
    u32 stack_reserve, stack_commit, heap_reserve, heap_commit;
    u32 loader_flags, directory_count;
};

struct Directory {
    u32 address, size;
};

struct SectionHeader {
    char name[8];
    u32 virtual_size, address, raw_size, raw_offset;
    u32 object_file_fields[3];
    u32 flags;
};

struct ExportDirectory {
    u32 flags, time_stamp, version, library_name;
    u32 first_ordinal, address_count, name_count, addresses, names, name_ordinals;
};

struct ImportDescriptor {
    u32 lookup_table, time_stamp, forwarder_chain, library_name, slots;
};

struct RelocationBlock {
    u32 page, size;
};

// Unlike those of the other tables, its addresses are absolute.
struct ThreadStorageDirectory {
    u32 data_begin, data_end, index_address, callbacks, zero_fill, characteristics;
};

struct CoffSymbol {
    char name[8]; // or a zero dword and an offset into the string table
    u32 value;
    u16 section, type;
    u8 storage_class, auxiliary_count;
};

#pragma pack(pop)

} // namespace podlift::lifter::pe
