#include "harness/cases/case.hpp"

#include <algorithm>
#include <cstring>

#include "harness/cases/random.hpp"

namespace podlift::harness {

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

} // namespace podlift::harness
