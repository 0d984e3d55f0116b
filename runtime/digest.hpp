#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string>

#include "runtime/types.hpp"

// SHA-256 as FIPS 180-4 defines it, and in its letters. A port depends on no library.
namespace podlift::digest {

using State = std::array<u32, 8>;

inline constexpr std::size_t block_size = 64;

inline constexpr State initial_state{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                     0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

inline constexpr u32 round_constants[] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

inline void add_block(State& state, const u8* block) {
    u32 w[std::size(round_constants)] = {};
    for (std::size_t i = 0; i < block_size; ++i) w[i / 4] = w[i / 4] << 8 | block[i];
    for (std::size_t t = block_size / 4; t < std::size(w); ++t) {
        const u32 sigma0 = std::rotr(w[t - 15], 7) ^ std::rotr(w[t - 15], 18) ^ (w[t - 15] >> 3);
        const u32 sigma1 = std::rotr(w[t - 2], 17) ^ std::rotr(w[t - 2], 19) ^ (w[t - 2] >> 10);
        w[t] = sigma1 + w[t - 7] + sigma0 + w[t - 16];
    }
    State working = state;
    for (std::size_t t = 0; t < std::size(w); ++t) {
        const auto [a, b, c, d, e, f, g, h] = working;
        const u32 choice = (e & f) ^ (~e & g);
        const u32 majority = (a & b) ^ (a & c) ^ (b & c);
        const u32 t1 = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) + choice + round_constants[t] + w[t];
        const u32 t2 = (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + majority;
        working = {t1 + t2, a, b, c, d + t1, e, f, g};
    }
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += working[i];
}

// In lower-case hex.
inline std::string sha256_of(std::span<const u8> bytes) {
    const u64 bit_count = u64{bytes.size()} * 8;
    State state = initial_state;
    for (; bytes.size() >= block_size; bytes = bytes.subspan(block_size)) add_block(state, bytes.data());

    // The rest is followed by a set bit, and by the length at the end of a block.
    u8 tail[2 * block_size] = {};
    std::copy(bytes.begin(), bytes.end(), tail);
    tail[bytes.size()] = 0x80;
    const std::size_t tail_size = bytes.size() + sizeof bit_count < block_size ? block_size : 2 * block_size;
    for (std::size_t i = 0; i < sizeof bit_count; ++i) tail[tail_size - 1 - i] = static_cast<u8>(bit_count >> 8 * i);
    for (std::size_t start = 0; start < tail_size; start += block_size) add_block(state, tail + start);

    std::string hex;
    for (const u32 word : state) {
        for (int shift = 28; shift >= 0; shift -= 4) hex += "0123456789abcdef"[(word >> shift) % 16];
    }
    return hex;
}

} // namespace podlift::digest
