#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cpu.hpp"
#include "support/error.hpp"
#include "support/types.hpp"

// What an ELF core or a minidump says of a process, whichever program that ran.
namespace podlift::harness {

struct DumpedThread {
    u32 id = 0;
    Cpu cpu;
    bool has_fpu = false;
    Address thread_block = 0; // This is where fs points, if the dump tells.
};

struct DumpedModule {
    std::string name; // It has no folder.
    u64 address = 0;
    u64 size = 0;
};

// Addresses are wide, since a 32-bit program can run inside a 64-bit process.
class Dump {
public:
    struct Range {
        u64 address = 0;
        std::string_view bytes;

        u64 end() const { return address + bytes.size(); }
    };

    // The file must outlive the dump. Throws Error, without the file's name, unless it is a sound core or minidump.
    explicit Dump(std::string_view file);

    // The ranges ascend, and do not overlap.
    const std::vector<Range>& memory() const { return memory_; }
    // Copies what the dump holds of these bytes, leaves the others as they are, and says how many it has copied.
    // A signal handler may call it.
    std::size_t read(u64 address, std::span<u8> bytes) const;

    template <class Value>
    std::optional<Value> value_at(u64 address) const {
        Value value{};
        const bool is_whole = read(address, {reinterpret_cast<u8*>(&value), sizeof value}) == sizeof value;
        return is_whole ? std::optional(value) : std::nullopt;
    }

    std::vector<DumpedThread> threads; // These are the ones that run 32-bit code.
    std::vector<DumpedModule> modules; // The program itself comes first.
    // A core leaves out the pages that still are as their file has them.
    bool omits_clean_pages = false;

private:
    void read_elf_core(std::string_view file);
    template <class Elf>
    void read_elf_core_as(std::string_view file);
    void read_minidump(std::string_view file);

    void add_memory(u64 address, std::string_view bytes);
    void sort_memory();

    std::vector<Range> memory_;
};

// The readers share these. `what` names the part, for the message when the file ends before it does.
std::string_view part_of(std::string_view whole, u64 offset, u64 size, std::string_view what);

template <class Value>
Value field_of(std::string_view whole, u64 offset, std::string_view what) {
    Value value{};
    part_of(whole, offset, sizeof value, what).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
}

// These read the x87 as fnsave and as fxsave store it.
void read_fsave(std::string_view area, DumpedThread& thread);
void read_fxsave(std::string_view area, DumpedThread& thread);

std::string file_name_in(std::string_view path);

} // namespace podlift::harness
