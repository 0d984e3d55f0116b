#pragma once

#include <bit>
#include <cstddef>

#include "runtime/tracer.hpp"
#include "runtime/types.hpp"

namespace podlift {

static_assert(std::endian::native == std::endian::little, "guest memory is read with the host's byte order");

namespace access {
inline constexpr u8 none = 0, read = 1, write = 2, execute = 4;
}

struct Range {
    Address begin = 0;
    Address end = 0;
};

// Bytes near some origin, by their distances from it. There are none unless begin < end.
struct Extent {
    i32 begin = 0;
    i32 end = 0;
};

// The ranges are ascending.
bool overlaps(const Range* ranges, std::size_t count, Address address, u32 size);

// What the guest may do with each page. The tables lie just below guest memory, so one register reaches both.
// All zeros is a valid state with nothing mapped. The first and the last page must stay unmapped.
struct alignas(page_size) PageTables {
    static constexpr std::size_t page_count = std::size_t{1} << 20;

    // For each page, the lowest address at which a dword no longer fits, counting the next page too; 0 if none fits.
    // One comparison thus checks a whole access. Pages with lifted code have no write limit and take the slow path.
    u32 read_limit[page_count];
    u32 write_limit[page_count];
    u8 rights[page_count];

    const Range* lifted_code; // ascending; set it before mapping
    std::size_t lifted_code_count;
    const Tracer* tracer;

    // A raw pointer to an address below the end of the lifted code can be used, at any later time, to change that code.
    Address lifted_code_end;
    bool is_code_exposed;

    PODLIFT_INLINE static PageTables& below(u8* base) { return reinterpret_cast<PageTables*>(base)[-1]; }

    // `table` is the offset of read_limit or write_limit. From a pointer to the table, g++ would make a second base.
    PODLIFT_INLINE static u32 limit_at(const u8* base, std::size_t table, Address address) {
        u32 limit = 0;
        const auto offset =
            static_cast<std::ptrdiff_t>(table + std::size_t{address / page_size} * sizeof limit - sizeof(PageTables));
        __builtin_memcpy(&limit, base + offset, sizeof limit);
        return limit;
    }

    template <u32 Size>
    PODLIFT_INLINE static bool fits(const u8* base, std::size_t table, Address address) {
        const u32 limit = limit_at(base, table, address);
        // The same as limit != 0, in one instruction less.
        if constexpr (Size == 1) return address / page_size < limit;
        // The sum wraps only in the first page or the last, whose limit is 0.
        return address + Size - 4 < limit;
    }

    void map(Address address, u32 size, u8 allowed);
    bool allows(Address address, u32 size, u8 wanted) const;
    bool holds_lifted_code(Address address, u32 size) const {
        return overlaps(lifted_code, lifted_code_count, address, size);
    }

    // `wanted` is no longer than a page. The writable part ends at the nearest lifted code on each side of the origin.
    [[gnu::cold, gnu::pure]] Extent readable_part(Address origin, Extent wanted) const noexcept;
    [[gnu::cold, gnu::pure]] Extent writable_part(Address origin, Extent wanted) const noexcept;
    // Two functions, because g++ keeps few values in registers across a call that may either throw or return.
    [[gnu::cold, gnu::pure]] bool accepts_store(Address address, u32 size) const noexcept;
    [[gnu::cold, noreturn]] void refuse_store(Address address, u32 size) const;
};

} // namespace podlift
