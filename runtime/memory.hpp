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

// A value in guest memory. An access is checked whole before any of it happens.
template <class T>
class Cell {
public:
    using Value = T;

    PODLIFT_INLINE Cell(u8* base, Address address) : base_(base), address_(address) {}
    Cell(const Cell&) = default;

    PODLIFT_INLINE T load() const {
        if (needs_check(always_readable.begin, always_readable.end) && !PageTables::fits<size>(base_, offsetof(PageTables, read_limit), address_))
            stop(Reason::memory, address_);
        T value{};
        __builtin_memcpy(static_cast<void*>(&value), base_ + address_, size);
        return value;
    }

    PODLIFT_INLINE void check_store() const {
        if (!needs_check(always_writable.begin, always_writable.end) || PageTables::fits<size>(base_, offsetof(PageTables, write_limit), address_))
            return;
        if (!tables().accepts_store(address_, size)) tables().refuse_store(address_, size);
    }

    PODLIFT_INLINE void store(T value) const {
        check_store();
#ifdef PODLIFT_TRACE
        if (const Tracer* tracer = tables().tracer) tracer->storing(tracer->context, address_, size);
#endif
        __builtin_memcpy(base_ + address_, &value, size);
    }

    PODLIFT_INLINE operator T() const { return load(); }
    PODLIFT_INLINE Cell& operator=(T value) {
        store(value);
        return *this;
    }
    PODLIFT_INLINE Cell& operator=(const Cell& other) { return *this = other.load(); }

private:
    static constexpr u32 size = size_in_memory<T>;

    PODLIFT_INLINE bool needs_check(Address safe_begin, Address safe_end) const {
        return checks_memory && !(__builtin_constant_p(address_) && address_ >= safe_begin && u64{address_} + size <= safe_end);
    }

    PODLIFT_INLINE const PageTables& tables() const { return PageTables::below(base_); }

    u8* base_;
    Address address_;
};

// The guest's flat, wrapping 32-bit space. It is a view: copies are cheap and share the bytes.
class Memory {
public:
    // `base` starts 4 GiB of address space and has PageTables below it.
    explicit Memory(std::uint8_t* base) : base_(base) {}

    template <class T>
    PODLIFT_INLINE Cell<T> cell(Address address) const {
        return {base_, address};
    }

    PODLIFT_INLINE Cell<std::uint8_t> u8(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::uint16_t> u16(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::uint32_t> u32(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::uint64_t> u64(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::int16_t> i16(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::int32_t> i32(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<std::int64_t> i64(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<x87::Float32> f32(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<x87::Float64> f64(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<x87::Float80> f80(Address address) const { return {base_, address}; }
    PODLIFT_INLINE Cell<x87::Bcd> bcd(Address address) const { return {base_, address}; }

    // For the host program: unchecked.
    std::uint8_t* host(Address address) const { return base_ + address; }
    PageTables& tables() const { return PageTables::below(base_); }

private:
    std::uint8_t* base_;
};

} // namespace podlift
