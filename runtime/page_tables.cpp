#include "runtime/page_tables.hpp"

#include <algorithm>
#include <new>

#include "runtime/host_memory.hpp"
#include "runtime/outcome.hpp"

namespace podlift {

namespace {

Extent allowed_part(const PageTables& tables, Address origin, Extent part, u8 wanted) {
    const Address first = origin + part.begin, last = origin + part.end - 1;
    const i32 next_page = part.begin + static_cast<i32>(page_size - first % page_size);
    if (!tables.allows(first, 1, wanted)) part.begin = next_page;
    if (!tables.allows(last, 1, wanted)) part.end = std::min(part.end, next_page);
    return part;
}

} // namespace

void PageTables::map(Address address, u32 size, u8 allowed) {
    const u32 first = address / page_size;
    const u32 end = static_cast<u32>((u64{address} + size + page_size - 1) / page_size);
    u8* const first_byte = reinterpret_cast<u8*>(this + 1) + std::size_t{first} * page_size;
    if (allowed != access::none && !host_memory::commit(first_byte, std::size_t{end - first} * page_size))
        throw std::bad_alloc();
    std::fill(rights + first, rights + end, allowed);

    const auto readable = [&](u32 page) { return (rights[page] & access::read) != 0; };
    const auto writable = [&](u32 page) {
        return readable(page) && (rights[page] & access::write) != 0 && !holds_lifted_code(page * page_size, page_size);
    };
    const auto limit = [](u32 page, const auto& usable) -> u32 {
        return usable(page) ? (page + (usable(page + 1) ? 2 : 1)) * page_size - 3 : 0;
    };
    for (u32 page = std::max(first, 1U) - 1; page < end; ++page) {
        read_limit[page] = limit(page, readable);
        write_limit[page] = limit(page, writable);
    }
}

bool PageTables::allows(Address address, u32 size, u8 wanted) const {
    for (u64 page = address / page_size; page * page_size < u64{address} + size; ++page) {
        if (page == page_count || (rights[page] & wanted) != wanted) return false;
    }
    return true;
}

bool overlaps(const Range* ranges, std::size_t count, Address address, u32 size) {
    const Range* const end = ranges + count;
    const Range* next = std::partition_point(ranges, end, [&](const Range& code) { return code.end <= address; });
    return next != end && next->begin < u64{address} + size;
}

Extent PageTables::readable_part(Address origin, Extent wanted) const noexcept {
    return allowed_part(*this, origin, wanted, access::read);
}

Extent PageTables::writable_part(Address origin, Extent wanted) const noexcept {
    Extent part = allowed_part(*this, origin, wanted, access::write);
    const Range* const end = lifted_code + lifted_code_count;
    const Range* next = std::partition_point(lifted_code, end, [&](const Range& code) { return code.end <= origin; });
    const auto distance_to = [&](Address address) {
        return static_cast<i32>(std::clamp<i64>(i64{address} - origin, wanted.begin, wanted.end));
    };
    if (next != end) part.end = std::min(part.end, distance_to(next->begin));
    if (next != lifted_code) part.begin = std::max(part.begin, distance_to(next[-1].end));
    return part;
}

bool PageTables::accepts_store(Address address, u32 size) const noexcept {
    return allows(address, size, access::write) && !holds_lifted_code(address, size);
}

void PageTables::refuse_store(Address address, u32 size) const {
    stop(allows(address, size, access::write) ? Reason::code_write : Reason::memory, address);
}

} // namespace podlift
