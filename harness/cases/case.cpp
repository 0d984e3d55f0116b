#include "harness/cases/case.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "harness/cases/random.hpp"
#include "support/error.hpp"
#include "x87/words.hpp"

namespace podlift::harness {

void append_byte(std::vector<Patch>& patches, Address address, u8 value) {
    if (patches.empty() || patches.back().address + patches.back().bytes.size() != address)
        patches.push_back({address});
    patches.back().bytes.push_back(value);
}

FrameShape frame_shape(u32 width, u32 height, std::string_view format, std::optional<u32> pitch) {
    constexpr u32 max_side = 4096, max_pitch = 0x10000;
    const auto* const name = std::ranges::find(pixel_format_names, format);
    if (name == std::end(pixel_format_names))
        throw Error("a frame's format must be rgb565, rgb555 or 8bit, not '{}'", format);
    if (width == 0 || height == 0 || width > max_side || height > max_side)
        throw Error("a frame's width and height must be from 1 to {}", max_side);
    FrameShape shape{width, height, static_cast<PixelFormat>(name - pixel_format_names)};
    const u32 row_size = width * shape.pixel_size();
    shape.pitch = pitch.value_or(row_size);
    if (shape.pitch < row_size || shape.pitch > max_pitch)
        throw Error("this frame's pitch must be from {} to {} bytes", row_size, max_pitch);
    return shape;
}

void lay_on_snapshot(Case& start) {
    Layer setup = *start.setup;
    std::ranges::copy(std::exchange(start.memory.regions, {}), std::back_inserter(setup.regions));
    setup.is_on_snapshot = true;
    start.setup = std::make_shared<const Layer>(std::move(setup));
}

void fill_junk(u64 seed, Address address, std::span<u8> bytes) {
    if (seed == 0) {
        std::ranges::fill(bytes, 0);
        return;
    }
    const auto word_at = [&](std::size_t offset) { return scramble(seed + (address + offset) / 8 * golden_gamma); };
    const auto byte_at = [&](std::size_t offset) {
        return static_cast<u8>(word_at(offset) >> (address + offset) % 8 * 8);
    };
    std::size_t offset = 0;
    for (; offset < bytes.size() && (address + offset) % 8 != 0; ++offset) bytes[offset] = byte_at(offset);
    for (; offset + 8 <= bytes.size(); offset += 8) {
        const u64 word = word_at(offset);
        std::memcpy(&bytes[offset], &word, 8);
    }
    for (; offset < bytes.size(); ++offset) bytes[offset] = byte_at(offset);
}

void set_stack(x87::State& fpu, std::span<const x87::Float80> values) {
    fpu.status = (fpu.status & ~x87::status::top) | (8 - values.size()) % 8 << x87::status::top_shift;
    for (unsigned i = 0; i < values.size(); ++i) {
        fpu.st(i) = values[i];
        fpu.occupied |= 1 << fpu.physical(i);
    }
}

} // namespace podlift::harness
