#include "harness/snapshot/dump.hpp"

#include <algorithm>

#include "x87/words.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t max_ranges = 1'000'000;

// Both layouts hold the registers from st0 on.
void read_x87(std::string_view area, u16 status, u8 occupied, u64 first_register, u64 stride, DumpedThread& thread) {
    const auto control = field_of<u16>(area, 0, "a thread's x87 state");
    // No processor stores a control word of zero, so such an area was never filled in.
    if (control == 0) return;
    x87::State& fpu = thread.cpu.fpu = {x87::as_loaded(control), status, occupied};
    for (unsigned i = 0; i < 8; ++i) {
        const u64 offset = first_register + i * stride;
        fpu.st(i) = {field_of<u64>(area, offset, "an x87 register"),
                     field_of<u16>(area, offset + 8, "an x87 register")};
    }
    thread.has_fpu = true;
}

} // namespace

Dump::Dump(std::string_view file) {
    if (file.starts_with("MDMP")) {
        read_minidump(file);
    } else if (file.starts_with("\177ELF")) {
        read_elf_core(file);
    } else if (file.starts_with("PAGEDU")) {
        throw Error("it is a dump of the Windows kernel, and not of one process");
    } else {
        throw Error("it is neither an ELF core nor a Windows minidump");
    }
}

void Dump::add_memory(u64 address, std::string_view bytes) {
    if (memory_.size() == max_ranges) throw Error("it is over the limit of {} ranges of memory", max_ranges);
    if (!bytes.empty() && address + bytes.size() > address) memory_.push_back({address, bytes});
}

// A minidump can hold the same bytes twice, as a thread's stack and as part of all memory.
void Dump::sort_memory() {
    std::ranges::stable_sort(memory_, {}, &Range::address);
    u64 covered = 0;
    for (Range& range : memory_) {
        const u64 repeated = std::clamp(covered, range.address, range.end()) - range.address;
        range = {range.address + repeated, range.bytes.substr(repeated)};
        covered = std::max(covered, range.end());
    }
    std::erase_if(memory_, [](const Range& range) { return range.bytes.empty(); });
}

std::size_t Dump::read(u64 address, std::span<u8> bytes) const {
    std::size_t copied = 0;
    for (auto range = std::ranges::upper_bound(memory_, address, {}, &Range::end); range != memory_.end(); ++range) {
        const u64 first = std::max(address, range->address);
        if (first - address >= bytes.size()) break;
        const std::span<u8> rest = bytes.subspan(first - address);
        copied += range->bytes.copy(reinterpret_cast<char*>(rest.data()), rest.size(), first - range->address);
    }
    return copied;
}

std::string_view part_of(std::string_view whole, u64 offset, u64 size, std::string_view what) {
    if (offset > whole.size() || size > whole.size() - offset)
        throw Error("it is damaged or cut short: {} lies past the end", what);
    return whole.substr(offset, size);
}

void read_fsave(std::string_view area, DumpedThread& thread) {
    constexpr u64 status_offset = 4, tags_offset = 8, registers_offset = 28, register_size = 10;
    constexpr unsigned empty_tag = 3;
    const auto tags = field_of<u16>(area, tags_offset, "a thread's x87 state");
    u8 occupied = 0;
    for (unsigned number = 0; number < 8; ++number) {
        if ((tags >> 2 * number & empty_tag) != empty_tag) occupied |= 1U << number;
    }
    const auto status = field_of<u16>(area, status_offset, "a thread's x87 state");
    read_x87(area, status, occupied, registers_offset, register_size, thread);
}

void read_fxsave(std::string_view area, DumpedThread& thread) {
    constexpr u64 status_offset = 2, tags_offset = 4, registers_offset = 32, register_size = 16;
    const auto status = field_of<u16>(area, status_offset, "a thread's x87 state");
    const auto occupied = field_of<u8>(area, tags_offset, "a thread's x87 state");
    read_x87(area, status, occupied, registers_offset, register_size, thread);
}

std::string file_name_in(std::string_view path) { return std::string(path.substr(path.find_last_of("/\\") + 1)); }

} // namespace podlift::harness
