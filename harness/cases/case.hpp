#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/cpu.hpp"
#include "support/byte_range.hpp"

namespace podlift::harness {

// The return address of every case: an address in the system page, which all engines map alike.
inline constexpr Address return_address = way_out;

// Whole pages outside the image: the stack, a buffer or a thread block. They cannot be executed.
struct Region {
    Address address = 0;
    u32 size = 0;
    bool writable = true;
    u64 junk = 0; // the seed of its contents; 0 for zeros

    ByteRange range() const { return ByteRange::at(address, size); }
    bool operator==(const Region&) const = default;
};

struct Patch {
    Address address = 0;
    Bytes bytes;

    bool operator==(const Patch&) const = default;
};

// Adds a byte to the last patch if it follows on from that one, and otherwise starts another.
void append_byte(std::vector<Patch>& patches, Address address, u8 value);

void for_each_byte(const std::vector<Patch>& patches, const auto& visit) {
    for (const Patch& patch : patches) {
        for (u32 i = 0; i < patch.bytes.size(); ++i) visit(patch.address + i, patch.bytes[i]);
    }
}

// Cuts bytes that are to lie at `address` at the ends of pages, and visits each piece with its address.
template <class Byte>
void for_each_piece(Address address, std::span<Byte> bytes, const auto& visit) {
    while (!bytes.empty()) {
        const std::size_t count = std::min<std::size_t>(bytes.size(), page_size - address % page_size);
        visit(address, bytes.first(count));
        address += count;
        bytes = bytes.subspan(count);
    }
}

// Memory laid over what is below: first the regions, then the patches in order, which may land on any mapped page.
struct Layer {
    std::vector<Region> regions;
    std::vector<Patch> patches;
    bool is_on_snapshot = false; // A set-up can lie on the engine's snapshot. No file holds such a layer.

    bool operator==(const Layer&) const = default;
};

// A further call within one case. Once the call before it has returned, each engine applies the patches to its own
// memory, as that call left it, and runs from these registers.
struct NextCall {
    Cpu cpu;
    std::vector<Patch> patches;

    bool operator==(const NextCall&) const = default;
};

enum class PixelFormat { rgb565, rgb555, eight_bit };

inline constexpr const char* pixel_format_names[] = {"rgb565", "rgb555", "8bit"};

// How memory is to be shown as a picture.
struct FrameShape {
    u32 width = 0, height = 0;
    PixelFormat format = PixelFormat::rgb565;
    u32 pitch = 0; // bytes from one row to the next

    u32 pixel_size() const { return format == PixelFormat::eight_bit ? 1 : 2; }
    // The frame's bytes end with its last pixel, and not with the padding of its last row.
    u32 size() const { return (height - 1) * pitch + width * pixel_size(); }
    bool operator==(const FrameShape&) const = default;
};

// Without a pitch the rows are adjacent. Throws Error if these make no frame.
FrameShape frame_shape(u32 width, u32 height, std::string_view format, std::optional<u32> pitch);

// Memory that an entry's expectations refer to by name.
struct Watch {
    std::string name;
    Address address = 0;
    u32 size = 0;
    std::optional<FrameShape> frame;

    bool operator==(const Watch&) const = default;
};

// What only the maker of a case knows: which of its values nobody chose. A saved case does not hold it.
struct JunkNotes {
    std::vector<std::array<u32, 8>> unset_bits; // of the general registers, for each call
    std::vector<ByteRange> buffers;             // as they were asked for; the rest of their pages is padding
};

// One call of a routine, as plain data. Memory is the image, then `setup`, then `memory`.
struct Case {
    std::string routine;
    u64 seed = 0;
    u64 index = 0;
    Cpu cpu; // eip is the routine's entry, and [esp] holds return_address
    std::shared_ptr<const Layer> setup;
    Layer memory;
    std::vector<NextCall> next_calls;
    std::vector<Watch> watches;
    bool is_direct = false; // it starts in the routine itself, although the entry has `enter_at`
    bool is_astray = false; // its automatic inputs may lead into junk, so it teaches nothing
    JunkNotes junk;         // empty unless GeneratorOptions asks for it

    // Calls are numbered from 0.
    std::size_t call_count() const { return next_calls.size() + 1; }
    Cpu& cpu_of(std::size_t call) { return call == 0 ? cpu : next_calls.at(call - 1).cpu; }
    const Cpu& cpu_of(std::size_t call) const { return call == 0 ? cpu : next_calls.at(call - 1).cpu; }
    std::vector<Patch>& patches_of(std::size_t call) {
        return call == 0 ? memory.patches : next_calls.at(call - 1).patches;
    }
    const std::vector<Patch>& patches_of(std::size_t call) const {
        return call == 0 ? memory.patches : next_calls.at(call - 1).patches;
    }
};

// Lays a case that was read from a file on the engine's snapshot. Its own regions come first, and so join its set-up.
void lay_on_snapshot(Case& start);

// The junk that a region with this seed holds from `address` on. Each byte depends on the seed and its address alone.
void fill_junk(u64 seed, Address address, std::span<u8> bytes);

// Fills the x87 stack, the top first.
void set_stack(x87::State& fpu, std::span<const x87::Float80> values);

} // namespace podlift::harness
