#pragma once

#include <cstdint>
#include <vector>

namespace podlift {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

// A guest address. Guests compute with their addresses, so it is a plain wrapping value.
using Address = u32;
using Bytes = std::vector<u8>;

} // namespace podlift
