#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/types.hpp"

namespace podlift::lifter {

// Images end below this address. Above it lie the import stubs and the harness's own pages.
inline constexpr Address import_area = 0xfd000000;

inline constexpr u32 import_size = 16;
inline constexpr u64 max_image_size = u64{256} << 20;
inline constexpr u32 default_heap_size = 256 << 20;
inline constexpr u32 least_stack_size = 1 << 20, greatest_stack_size = 128 << 20;
inline constexpr Address default_library_base = 0x10000000;
// The x87 control word that a program starts with.
inline constexpr u16 windows_control_word = 0x27f, linux_control_word = 0x37f;

// Whole pages of the loaded image. Code is writable, and everything in an image may be executed.
struct Segment {
    Address address = 0;
    Bytes bytes;
    bool writable = false;
    bool readable = true; // imports can be called, but reading one as a variable stops the run

    Address end() const { return address + static_cast<u32>(bytes.size()); }
};

// Bytes that the loader copies from the file, before it relocates them and binds imports.
struct FileBytes {
    Address address = 0;
    u32 offset = 0;
    u32 size = 0;
};

// The memory that podlift's `malloc` hands out: whole pages, writable, and zero at first.
// It is no segment, since it is too large to hold or copy.
struct Heap {
    Address address = 0;
    u32 size = 0;

    bool contains(Address place) const { return place - address < size; }
};

// A part of the file as its headers describe it.
struct Section {
    std::string name;
    Address address = 0;
    u32 size = 0;
    bool code = false;
    std::optional<u32> file_offset; // PE only
};

struct Symbol {
    std::string name;
    Address address = 0;
    bool code = false;
    bool exported = false;
    bool ifunc = false;
    std::string version; // ELF only
    bool default_version = true;
    u32 size = 0;          // if the file gives one
    bool is_local = false; // It is private to its source file, so the table is more than a list of public names.
};

// What an import does in place of the real function.
struct ImportStub {
    u32 returns = 0;
    u16 pops = 0;
    bool ships = false;         // a port has it too, where it would otherwise stop
    std::optional<Bytes> value; // it is a variable, and no function
    int line = 0;               // of its table in the manifest
};

// Imports never resolve. Their slots point into an unreadable segment at `import_area`, 16 bytes for each.
// A stubbed import has real code there (mov eax, returns; ret pops), and one with a body has a jump to that.
// The others have ud2, and reaching one is a trap.
struct Import {
    std::string name;
    Address address = 0;
    bool stubbed = false;
    std::vector<Address> slots;
    bool ships = false; // a port runs the stub too
    u32 copy_size = 0;  // of a variable that the loader would copy to `copy`
    Address copy = 0;
    bool has_body = false; // podlift's C library stands for it; it then counts as stubbed, and ships
};

// `in` and `out` go to these imports, in an image that has I/O privilege.
inline constexpr auto port_in_name = "port_in", port_out_name = "port_out";

// Watcom's record of the thread lies in an unused part of fs's block. Its first dword, the stack's limit, is zero.
inline constexpr Address watcom_thread_data = 0xfd800400;

// How the program's thread starts.
struct Thread {
    u32 stack_size = least_stack_size;
    // Static thread-local storage needs a copy of some of the image's bytes in the thread's blocks at fs: or gs:.
    Address data = 0;
    Address data_source = 0;
    u32 data_size = 0;

    bool operator==(const Thread&) const = default;
};

enum class ImageFormat { pe, elf, le, raw };

// A 32-bit x86 binary as it lies in memory, relocated.
struct Image {
    std::filesystem::path path;
    std::string sha256;
    std::string file; // its contents
    ImageFormat format = ImageFormat::raw;
    std::vector<Segment> segments; // ascending and disjoint
    std::vector<Section> sections;
    std::vector<Symbol> symbols;
    std::vector<std::pair<std::string, std::string>> forwarded_exports; // PE: each name, and its DLL.NAME
    std::vector<Import> imports;                                        // ascending
    std::vector<Address> relocations; // the dwords that hold an absolute address, ascending
    std::optional<Address> entry;
    std::optional<Address> got;         // ELF: the address that position-independent code keeps in a register
    std::vector<Address> plt_slots;     // ELF: the slots that only the PLT reads, ascending
    std::vector<Address> bound_slots;   // the dwords that point to podlift's own imports and thread, ascending
    std::vector<FileBytes> from_file;   // in the order of loading; a later one may overwrite an earlier one
    std::vector<std::string> variables; // the imports that the manifest gives a value, which are not in `imports`
    Heap heap;                          // empty unless an import's body allocates
    Thread thread;
    bool has_io_privilege = false; // cli and sti do nothing, and in and out go to imports

    // Gives the bytes from `address` to the end of its segment, or none if it is unmapped.
    std::span<const u8> bytes_at(Address address) const;
    // Across segments; absent unless all of it is mapped.
    std::optional<Bytes> read(Address address, u32 size) const;
    std::optional<u32> dword_at(Address address) const;
    bool in_code_section(Address address) const;
    const Import* import_at(Address address) const;
    const Import* import_named(std::string_view name) const;
    // The import whose variable holds this byte, if the manifest gives it no value.
    const Import* unset_variable_at(Address address) const;

    // An export goes before a local symbol. In ELF, NAME@VERSION, or the default version, or the only one.
    // Throws Error if it is missing, ambiguous or an IFUNC.
    Address resolve_symbol(std::string_view name) const;
};

struct LoadOptions {
    std::optional<Address> base; // where a library or a raw dump loads
    bool raw = false;
    std::map<std::string, ImportStub> stubs;
    u32 heap_size = default_heap_size;
    std::optional<bool> has_io_privilege; // By default only LE and LX files have it.
};

// Throws Error, naming the file, for anything but a sound PE32, ELF32, LE or LX file, or a raw dump.
Image load_image(const std::filesystem::path& path, const LoadOptions& options = {});

// The address that was meant, if this one misses the image and its decimal digits, read as hex, do not.
std::optional<Address> image_address_lacking_prefix(Address address, const Image& image);

} // namespace podlift::lifter
