#pragma once

#include "runtime/outcome.hpp"
#include "runtime/page_tables.hpp"
#include "x87/fpu.hpp"

namespace podlift {

#ifdef PODLIFT_UNCHECKED
inline constexpr bool checks_memory = false;
#else
inline constexpr bool checks_memory = true;
#endif

// A port's header names parts of its image. A file that does not start with that header checks every access.
#if defined(PODLIFT_ALWAYS_READABLE) && !defined(PODLIFT_TRACE)
constexpr Range always_readable{PODLIFT_ALWAYS_READABLE}, always_writable{PODLIFT_ALWAYS_WRITABLE};
#else
constexpr Range always_readable, always_writable;
#endif

// The 80-bit formats are padded on the host.
template <class T>
inline constexpr u32 size_in_memory = sizeof(T);
template <>
inline constexpr u32 size_in_memory<x87::Float80> = 10;
template <>
inline constexpr u32 size_in_memory<x87::Bcd> = 10;

// What a routine has looked up once, for all the accesses whose distance from an origin the compiler can work out.
// Their checks are comparisons with constants, of which it drops those that earlier ones imply.
struct KnownMemory {
    static constexpr i32 stack_below = 2048, stack_above = 256, vicinity = 2048, widest_access = 128;

    // These let the compiler drop the rest early, which makes it much quicker.
    bool has_stack = false, has_reads = false, has_writes = false;
    Address esp = 0, read_origin = 0, write_origin = 0;
    Extent readable_stack, writable_stack; // round the esp that the routine starts with
    Extent readable;
    i32 writable_end = 0; // More may be writable, on a page that has lifted code.
};

// A value in guest memory. An access is checked whole before any of it happens.
// This code is inlined for each access, so each of its branches slows compiling. `&` between conditions makes none.
template <class T>
class Cell {
public:
    using Value = T;

    PODLIFT_INLINE Cell(u8* base, Address address, const KnownMemory& known)
        : base_(base), address_(address), known_(known) {}
    Cell(const Cell&) = default;

    PODLIFT_INLINE void check_load() const { bytes_to_load(); }
    PODLIFT_INLINE void check_store() const { bytes_to_store(); }

    PODLIFT_INLINE const void* bytes_to_load() const {
        Address origin = address_;
        bool is_allowed = false;
        if (!checks_memory || is_always_in(always_readable.begin, always_readable.end)) {
            is_allowed = true;
        } else if (is_on_stack()) {
            origin = known_.esp;
            is_allowed = is_within(origin, known_.readable_stack);
        } else if (known_.has_reads & is_near(known_.read_origin, 0, KnownMemory::vicinity)) {
            origin = known_.read_origin;
            is_allowed = is_within(origin, known_.readable);
        } else {
            is_allowed = PageTables::fits<size>(base_, offsetof(PageTables, read_limit), address_);
        }
        if (!is_allowed) stop(Reason::memory, address_);
        return base_ + origin + distance_from(origin);
    }

    PODLIFT_INLINE T load() const {
        T value{};
        __builtin_memcpy(static_cast<void*>(&value), bytes_to_load(), size);
        return value;
    }

    PODLIFT_INLINE void store(T value) const {
        u8* const bytes = bytes_to_store();
#ifdef PODLIFT_TRACE
        if (const Tracer* tracer = tables().tracer; tracer != nullptr && tracer->storing != nullptr)
            tracer->storing(tracer->context, address_, size);
#endif
        __builtin_memcpy(bytes, &value, size);
    }

    PODLIFT_INLINE operator T() const { return load(); }
    PODLIFT_INLINE Cell& operator=(T value) {
        store(value);
        return *this;
    }
    PODLIFT_INLINE Cell& operator=(const Cell& other) { return *this = other.load(); }

private:
    static constexpr i32 size = size_in_memory<T>;
    static_assert(size <= KnownMemory::widest_access);

    PODLIFT_INLINE u8* bytes_to_store() const {
        Address origin = address_;
        bool is_allowed = false;
        if (!checks_memory || is_always_in(always_writable.begin, always_writable.end)) {
            is_allowed = true;
        } else if (is_on_stack()) {
            origin = known_.esp;
            is_allowed = is_within(origin, known_.writable_stack);
        } else {
            if (known_.has_writes & is_near(known_.write_origin, 0, KnownMemory::vicinity)) {
                origin = known_.write_origin;
                is_allowed = PODLIFT_X87_USUALLY(distance_from(origin) + size <= known_.writable_end);
            }
            is_allowed = is_allowed || PageTables::fits<size>(base_, offsetof(PageTables, write_limit), address_) ||
                         tables().accepts_store(address_, size);
        }
        if (!is_allowed) tables().refuse_store(address_, size);
        return base_ + origin + distance_from(origin);
    }

    // If a distance wraps, the address is in the first or the last page, and the check fails.
    PODLIFT_INLINE i32 distance_from(Address origin) const { return static_cast<i32>(address_ - origin); }

    PODLIFT_INLINE bool is_near(Address origin, i32 lowest, i32 highest) const {
        const u32 above_lowest = address_ - origin - lowest;
        return __builtin_constant_p(above_lowest) & (above_lowest <= static_cast<u32>(highest - lowest));
    }

    PODLIFT_INLINE bool is_on_stack() const {
        return known_.has_stack & is_near(known_.esp, -KnownMemory::stack_below, KnownMemory::stack_above);
    }

    PODLIFT_INLINE bool is_within(Address origin, const Extent& extent) const {
        return distance_from(origin) >= extent.begin && distance_from(origin) + size <= extent.end;
    }

    // The compiler knows this of a constant address, and of one in a table that has a byte for its index.
    PODLIFT_INLINE bool is_always_in(Address begin, Address end) const {
        const bool is_inside = (end - begin >= size) & (address_ - begin <= end - begin - size);
        return __builtin_constant_p(is_inside) & is_inside;
    }

    PODLIFT_INLINE const PageTables& tables() const { return PageTables::below(base_); }

    u8* base_;
    Address address_;
    KnownMemory known_;
};

// The guest's flat, wrapping 32-bit space. It is a view: copies are cheap and share the bytes.
class Memory {
public:
    // `base` starts 4 GiB of address space and has PageTables below it.
    PODLIFT_INLINE explicit Memory(std::uint8_t* base) : base_(base) {}
    // For a routine that starts with this esp.
    PODLIFT_INLINE Memory(const Memory& whole, Address esp) : base_(whole.base_) {
        constexpr Extent wanted{-KnownMemory::stack_below, KnownMemory::stack_above + KnownMemory::widest_access};
        known_.has_stack = true;
        known_.esp = esp;
        known_.readable_stack = known_.writable_stack = wanted;
        if (PODLIFT_X87_USUALLY(PageTables::fits<wanted.end - wanted.begin>(base_, offsetof(PageTables, write_limit),
                                                                            esp + wanted.begin)))
            return;
        assign(known_.readable_stack, tables().readable_part(esp, wanted));
        assign(known_.writable_stack, tables().writable_part(esp, wanted));
    }

    // A view that knows nothing, and of which the compiler knows that.
    PODLIFT_INLINE Memory plain() const { return Memory(base_); }

    // These only save time: the accesses that follow, a little above this address, share one look-up.
    PODLIFT_INLINE void will_read(Address origin) {
        const Address limit = PageTables::limit_at(base_, offsetof(PageTables, read_limit), origin);
        known_.has_reads = true;
        known_.read_origin = origin;
        known_.readable = {0, static_cast<std::int32_t>(limit + 3 - origin)};
        if (!PODLIFT_X87_USUALLY(limit != 0))
            assign(known_.readable,
                   tables().readable_part(origin, {0, KnownMemory::vicinity + KnownMemory::widest_access}));
    }
    PODLIFT_INLINE void will_write(Address origin) {
        const Address limit = PageTables::limit_at(base_, offsetof(PageTables, write_limit), origin);
        known_.has_writes = true;
        known_.write_origin = origin;
        known_.writable_end = limit == 0 ? 0 : static_cast<std::int32_t>(limit + 3 - origin);
    }

    template <class T>
    PODLIFT_INLINE Cell<T> cell(Address address) const {
        return {base_, address, known_};
    }

    PODLIFT_INLINE Cell<std::uint8_t> u8(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::uint16_t> u16(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::uint32_t> u32(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::uint64_t> u64(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::int8_t> i8(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::int16_t> i16(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::int32_t> i32(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<std::int64_t> i64(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<x87::Float32> f32(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<x87::Float64> f64(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<x87::Float80> f80(Address address) const { return {base_, address, known_}; }
    PODLIFT_INLINE Cell<x87::Bcd> bcd(Address address) const { return {base_, address, known_}; }

    // For the host program: unchecked. The pointer is for the bytes from `address` upwards.
    std::uint8_t* host(Address address) const {
        if (address < tables().lifted_code_end) tables().is_code_exposed = true;
        return base_ + address;
    }
    PODLIFT_INLINE PageTables& tables() const { return PageTables::below(base_); }

private:
    // A call that returned straight into a member would keep the whole view in the host's memory.
    PODLIFT_INLINE static void assign(Extent& to, Extent from) {
        to.begin = from.begin;
        to.end = from.end;
    }

    std::uint8_t* base_;
    // Without the braces g++ calls a constructor that it inlines late, and keeps the routine's locals in memory till
    // then.
    KnownMemory known_{};
};

} // namespace podlift
