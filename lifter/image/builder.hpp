#pragma once

#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lifter/image/c_library.hpp"
#include "lifter/image/image.hpp"
#include "support/error.hpp"

namespace podlift::lifter {

// What the loaders share: checked reads of the file and of the loaded pages, and the making of an Image.
// `what` names the thing being read, for the message when it is not there. Addresses are wide so that they cannot wrap.
class ImageBuilder {
public:
    // Memory that starts with `contents` and goes on with zeros.
    struct Piece {
        u64 address = 0;
        u64 size = 0;
        std::string_view contents;
        bool writable = false;
    };

    ImageBuilder(Image& image, const LoadOptions& options) : image(image), options(options) {}

    template <class... Args>
    [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
        throw Error("{}: {}", image.path.string(), fmt::format(format, std::forward<Args>(args)...));
    }

    std::string_view file_bytes(u64 offset, u64 size, std::string_view what) const;

    template <class Value>
    Value from_file(u64 offset, std::string_view what) const {
        Value value{};
        file_bytes(offset, sizeof value, what).copy(reinterpret_cast<char*>(&value), sizeof value);
        return value;
    }

    // Makes the image's segments. A page that pieces share is writable if any of them is.
    void map(const std::vector<Piece>& pieces);

    template <class Value>
    Value from_memory(u64 address, std::string_view what) const {
        Value value;
        auto* bytes = reinterpret_cast<u8*>(&value);
        for (std::size_t i = 0; i < sizeof value; ++i) bytes[i] = byte_at(address + i, what);
        return value;
    }

    std::string name_at(u64 address, std::string_view what);
    // The text at `offset` in a table of zero-terminated names; empty if that is outside it.
    std::string name_in(std::string_view table, u64 offset);

    // These fail past the limits.
    void check_section_count(u64 count) const;
    void count_read(u64 size);

    void store(u64 address, u32 value, std::string_view what, unsigned size = 4);
    // Stores a value that a real loader or start-up code would have set otherwise, and lists its place.
    void bind(u64 slot, u32 value, std::string_view what);
    // Adds to a dword that holds an absolute address, and lists it.
    void relocate(u64 address, u32 amount);
    void add_symbol(Symbol symbol);
    std::string ifunc_name(Address resolver) const;

    // Whether an import of a name that the C library has may get podlift's body.
    enum class Origin { may_be_c_library, other_library };

    Import& import_named(const std::string& name, Origin origin = Origin::may_be_c_library);
    void bind_import(const std::string& name, u64 slot, u32 addend = 0, Origin origin = Origin::may_be_c_library);
    // Adds a variable of another library that the loader would copy into the image.
    void copy_import(const std::string& name, Address place, u32 size);

    void reserve_stack(u64 size);
    // Makes a block of Windows's static thread-local storage, and gives the address of the value for fs:[0x2c].
    Address place_thread_storage(u64 source, u64 size, u64 zeros);

    // Maps the imports, and puts the lists in order.
    void finish();

    Image& image;
    const LoadOptions& options;

private:
    const Bytes* value_of(const std::string& name) const;
    const LibraryName* stand_in_for(const std::string& name, Origin origin) const;
    Address place_variable(const std::string& name);

    u8& byte_at(u64 address, std::string_view what) const;
    void count_entry();

    std::map<std::string, std::size_t> import_numbers_;
    std::map<std::string, Address> variable_addresses_; // of imports that have a value
    Bytes variable_bytes_;
    bool uses_c_library_ = false, uses_heap_ = false;
    std::map<Address, std::string> ifunc_names_;
    std::size_t entries_ = 0;
    u64 bytes_read_ = 0;
};

void load_pe(ImageBuilder& builder);
void load_elf(ImageBuilder& builder);

// Where an LE or LX program lies in its file.
struct LinearPlace {
    u64 stub = 0;   // the DOS header that leads to it, from which the offset of its pages counts
    u64 header = 0; // from which its other offsets count
};

// It may lie behind an extender that was bound to it. A PE or ELF file has none, whatever it holds as data.
std::optional<LinearPlace> find_linear_executable(std::string_view file);

void load_linear_executable(ImageBuilder& builder, LinearPlace place);

// Watcom's stack check finds the stack's limit through a pointer that only the program's start-up code sets.
// Where the image has that check, this points it at `watcom_thread_data`, so that the check runs and passes.
void bind_watcom_thread(ImageBuilder& builder);

} // namespace podlift::lifter
