#include "tests/support/dumps.hpp"

#include <cstring>
#include <utility>

#include "lifter/image/image.hpp"
#include "support/files.hpp"

namespace podlift::testing {
namespace {

enum { eax, ecx, edx, ebx, esp, ebp, esi, edi };
constexpr u32 thread_id = 77;

void put(std::string& bytes, std::size_t offset, auto value) {
    bytes.resize(std::max(bytes.size(), offset + sizeof value));
    std::memcpy(&bytes[offset], &value, sizeof value);
}

void append(std::string& bytes, auto... values) { (put(bytes, bytes.size(), values), ...); }

void put_one_and_a_half(std::string& bytes, std::size_t offset) {
    put(bytes, offset, u64{0xc000000000000000});
    put(bytes, offset + 8, u16{0x3fff});
}

// In both, the top of the stack is physical register 7.
std::string fsave_of(const DumpedProcess& process) {
    std::string area(108, '\0');
    put(area, 0, process.control_word);
    put(area, 4, u16{0x3800});
    put(area, 8, u16{0x3fff});
    put_one_and_a_half(area, 28);
    return area;
}

std::string fxsave_of(const DumpedProcess& process) {
    std::string area(512, '\0');
    put(area, 0, process.control_word);
    put(area, 2, u16{0x3800});
    put(area, 4, u8{0x80});
    put_one_and_a_half(area, 32);
    return area;
}

std::string note(u32 type, std::string contents) {
    std::string bytes;
    append(bytes, u32{5}, static_cast<u32>(contents.size()), type);
    contents.resize((contents.size() + 3) / 4 * 4);
    return bytes + std::string("CORE\0\0\0\0", 8) + contents;
}

std::string status_of_32(const DumpedProcess& process) {
    const auto& value = process.registers;
    std::string status(72, '\0');
    put(status, 24, thread_id);
    append(status, value[ebx], value[ecx], value[edx], value[esi], value[edi], value[ebp], value[eax], 0x2bU, 0x2bU, 0U,
           0U, 0U, process.eip, 0x23U, process.eflags, value[esp], 0x2bU, 0U);
    return status;
}

std::string status_of_64(const DumpedProcess& process) {
    std::string status(336, '\0');
    put(status, 32, thread_id);
    constexpr std::array<unsigned, 8> slot_of_register{10, 11, 12, 5, 19, 4, 13, 14};
    for (unsigned i = 0; i < 8; ++i) put(status, 112 + 8 * slot_of_register[i], u64{process.registers[i]});
    put(status, 112 + 8 * 16, u64{process.eip});
    put(status, 112 + 8 * 17, u64{0x23});
    put(status, 112 + 8 * 18, u64{process.eflags});
    put(status, 112 + 8 * 21, u64{process.thread_block});
    return status;
}

template <class Word>
std::string core_of(const DumpedProcess& process) {
    constexpr bool is_wide = sizeof(Word) == 8;
    std::string files;
    append(files, Word{1}, Word{0x1000}, Word{process.base}, Word{process.base + 0x1000}, Word{0});
    const std::string notes = note(1, is_wide ? status_of_64(process) : status_of_32(process)) +
                              note(2, is_wide ? fxsave_of(process) : fsave_of(process)) +
                              note(0x46494c45, files + "/games/" + process.name + '\0');

    const auto count = static_cast<u16>(process.memory.size() + 2);
    const u16 header_size = is_wide ? 64 : 52, entry_size = is_wide ? 56 : 32;
    std::string file = "\177ELF";
    append(file, u8{is_wide ? 2 : 1}, u8{1}, u8{1}, u8{0}, u64{0}, u16{4}, u16{is_wide ? 62 : 3}, u32{1}, Word{0},
           Word{header_size}, Word{0}, u32{0}, header_size, entry_size, count, u16{0}, u16{0}, u16{0});
    Word offset = header_size + count * entry_size;
    const auto add_segment = [&](u32 type, Word address, Word size) {
        constexpr u32 readable_and_writable = 6;
        if (is_wide) append(file, type, readable_and_writable, offset, address, Word{0}, size, size, Word{1});
        if (!is_wide) append(file, type, offset, address, Word{0}, size, size, readable_and_writable, Word{1});
        offset += size;
    };
    add_segment(4, 0, notes.size());
    for (const auto& [address, bytes] : process.memory) add_segment(1, address, bytes.size());
    add_segment(1, process.zeros_address, process.zeros_size);
    file += notes;
    for (const auto& [address, bytes] : process.memory) file += bytes;
    return file;
}

std::string context_of_32(const DumpedProcess& process) {
    const auto& value = process.registers;
    std::string context(0x1c, '\0');
    put(context, 0, u32{0x1000f});
    context += fsave_of(process);
    context.resize(0x9c);
    append(context, value[edi], value[esi], value[ebx], value[edx], value[ecx], value[eax], value[ebp], process.eip,
           0x23U, process.eflags, value[esp], 0x2bU);
    context.resize(0x2cc);
    return context;
}

std::string context_of_64(const DumpedProcess& process, bool is_in_system) {
    std::string context(0x100, '\0');
    put(context, 0x30, u32{0x10000f});
    put(context, 0x38, static_cast<u16>(is_in_system ? 0x33 : 0x23));
    put(context, 0x44, process.eflags);
    for (unsigned i = 0; i < 8; ++i) put(context, 0x78 + 8 * i, is_in_system ? u64{0xbad} : u64{process.registers[i]});
    put(context, 0xf8, is_in_system ? u64{0x7ffb00001234} : u64{process.eip});
    context += fxsave_of(process);
    context.resize(0x4d0);
    return context;
}

std::string minidump_of(DumpKind kind, DumpedProcess process) {
    const bool is_wide = kind != DumpKind::minidump;
    constexpr u32 wide_block = 0x300000, saved_context = 0x302000;
    if (is_wide) {
        process.memory[wide_block].resize(0x3000);
        process.store_dword(wide_block, process.thread_block);
        process.store_dword(wide_block + 0x1488, saved_context - 4);
        if (kind == DumpKind::minidump_of_wow64_in_system) process.store(saved_context, context_of_32(process));
    }

    std::string file = "MDMP";
    append(file, u32{0xa793}, u32{4}, u32{32}, u32{0}, u32{0}, u64{2});
    file.resize(32 + 4 * 12);
    std::size_t entry = 32;
    const auto add_stream = [&](u32 type, const std::string& bytes) {
        for (const std::size_t value : {std::size_t{type}, bytes.size(), file.size()})
            put(file, std::exchange(entry, entry + 4), static_cast<u32>(value));
        file += bytes;
    };

    std::string system(56, '\0');
    put(system, 0, static_cast<u16>(is_wide ? 9 : 0));
    add_stream(7, system);

    const std::string context =
        is_wide ? context_of_64(process, kind == DumpKind::minidump_of_wow64_in_system) : context_of_32(process);
    std::string threads;
    append(threads, u32{1}, thread_id, 0U, 0U, 0U, u64{is_wide ? wide_block : process.thread_block}, u64{0}, 0U, 0U,
           static_cast<u32>(context.size()), static_cast<u32>(file.size()));
    file += context;
    add_stream(3, threads);

    std::string modules;
    append(modules, u32{1}, u64{process.base}, u32{0x340000}, 0U, 0U, static_cast<u32>(file.size()));
    modules.resize(4 + 108);
    const std::string path = "C:\\Games\\" + process.name;
    append(file, static_cast<u32>(2 * path.size()));
    for (const char letter : path) append(file, static_cast<u16>(letter));
    add_stream(4, modules);

    std::string list;
    const u64 count = process.memory.size() + 1;
    append(list, count, u64{file.size() + 16 + 16 * count});
    for (const auto& [address, bytes] : process.memory) append(list, u64{address}, u64{bytes.size()});
    append(list, u64{process.zeros_address}, u64{process.zeros_size});
    add_stream(9, list);
    for (const auto& [address, bytes] : process.memory) file += bytes;
    return file;
}

} // namespace

void DumpedProcess::load(const std::filesystem::path& binary) {
    const lifter::Image image = lifter::load_image(binary);
    name = binary.filename();
    base = image.segments.front().address;
    for (const lifter::Segment& segment : image.segments) {
        if (segment.address < lifter::import_area)
            memory[segment.address] = {segment.bytes.begin(), segment.bytes.end()};
    }
}

void DumpedProcess::store(u32 address, const std::string& bytes) {
    auto& [first, piece] = *std::prev(memory.upper_bound(address));
    piece.replace(address - first, bytes.size(), bytes);
}

void DumpedProcess::store_dword(u32 address, u32 value) {
    std::string bytes;
    append(bytes, value);
    store(address, bytes);
}

void write_dump(const std::filesystem::path& path, DumpKind kind, DumpedProcess process) {
    const u32 zeros = process.zeros_size;
    const std::string file = kind == DumpKind::core              ? core_of<u32>(process)
                             : kind == DumpKind::core_of_64_bits ? core_of<u64>(process)
                                                                 : minidump_of(kind, std::move(process));
    write_file(path, file);
    std::filesystem::resize_file(path, file.size() + zeros);
}

} // namespace podlift::testing
