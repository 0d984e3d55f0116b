#pragma once

#include <cstdint>

// A traced or unoptimised build keeps its state in memory anyway, and compiles faster without forced inlining.
#if defined(PODLIFT_TRACE) || !defined(__OPTIMIZE__)
#define PODLIFT_INLINE inline
#else
#define PODLIFT_INLINE [[gnu::always_inline]] inline
#endif

namespace podlift {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

using Address = u32;

inline constexpr u32 page_size = 0x1000;

} // namespace podlift
