#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

// Writes dumps of a made-up process. The offsets are numbers from Microsoft's and Linux's descriptions of the formats,
// and owe nothing to podlift's readers.
namespace podlift::testing {

struct DumpedProcess {
    std::string name = "guest.exe";
    std::uint32_t base = 0x400000;
    std::map<std::uint32_t, std::string> memory;
    // These zeros come last in the file, and take no room on the disk.
    std::uint32_t zeros_address = 0, zeros_size = 0;

    std::array<std::uint32_t, 8> registers{}; // They are in the order of their encoding.
    std::uint32_t eip = 0, eflags = 0x202;
    std::uint16_t control_word = 0x27f;
    std::uint32_t thread_block = 0;

    // Gives it the memory of a PE or ELF file, as that is loaded.
    void load(const std::filesystem::path& binary);
    // The bytes must lie within one piece of its memory.
    void store(std::uint32_t address, const std::string& bytes);
    void store_dword(std::uint32_t address, std::uint32_t value);
};

enum class DumpKind {
    core,
    core_of_64_bits, // Wine can run a 32-bit program so.
    minidump,
    minidump_of_wow64,           // The thread is stopped in 32-bit code.
    minidump_of_wow64_in_system, // The thread is in a system call.
};

inline constexpr std::array dump_kinds{DumpKind::core, DumpKind::core_of_64_bits, DumpKind::minidump,
                                       DumpKind::minidump_of_wow64, DumpKind::minidump_of_wow64_in_system};

// The one thread has the id 77, and 1.5 in st0.
void write_dump(const std::filesystem::path& path, DumpKind kind, DumpedProcess process);

} // namespace podlift::testing
