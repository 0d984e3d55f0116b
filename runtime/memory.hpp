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

// The guest's stack round the esp that a routine starts with. It is checked once, for all the accesses whose distance
// from there the compiler can work out.
struct StackWindow {
    static constexpr i32 below = 2048, above = 256, widest_access = 128;

    Address esp = 0;
    u8* host = nullptr; // of esp
    bool is_usable = false;
};

// A value in guest memory. An access is checked whole before any of it happens.
template <class T>
class Cell {
public:
    using Value = T;

    PODLIFT_INLINE Cell(u8* base, Address address, const StackWindow& window)
        : base_(base), origin_(base), offset_(address), address_(address) {
        // If the distance wraps, the address is in the first or the last page, and the check fails.
        const auto distance = static_cast<i32>(address - window.esp);
        if (__builtin_constant_p(distance) && distance >= -StackWindow::below && distance <= StackWindow::above) {
            origin_ = window.host;
            offset_ = distance;
            is_trusted_ = window.is_usable;
        }
    }
    Cell(const Cell&) = default;

    PODLIFT_INLINE void check_load() const {
        if (needs_check(always_readable.begin, always_readable.end) &&
            !PageTables::fits<size>(base_, offsetof(PageTables, read_limit), address_))
            stop(Reason::memory, address_);
    }

    PODLIFT_INLINE T load() const {
        check_load();
        T value{};
        __builtin_memcpy(static_cast<void*>(&value), origin_ + offset_, size);
        return value;
    }

    PODLIFT_INLINE void check_store() const {
        if (!needs_check(always_writable.begin, always_writable.end) ||
            PageTables::fits<size>(base_, offsetof(PageTables, write_limit), address_))
            return;
        if (!tables().accepts_store(address_, size)) tables().refuse_store(address_, size);
    }

    PODLIFT_INLINE void store(T value) const {
        check_store();
#ifdef PODLIFT_TRACE
        if (const Tracer* tracer = tables().tracer; tracer != nullptr && tracer->storing != nullptr)
            tracer->storing(tracer->context, address_, size);
#endif
        __builtin_memcpy(origin_ + offset_, &value, size);
    }

    PODLIFT_INLINE operator T() const { return load(); }
    PODLIFT_INLINE Cell& operator=(T value) {
        store(value);
        return *this;
    }
    PODLIFT_INLINE Cell& operator=(const Cell& other) { return *this = other.load(); }

private:
    static constexpr u32 size = size_in_memory<T>;
    static_assert(size <= StackWindow::widest_access);

    PODLIFT_INLINE bool needs_check(Address safe_begin, Address safe_end) const {
        return checks_memory && !PODLIFT_X87_USUALLY(is_trusted_) &&
               !(__builtin_constant_p(address_) && address_ >= safe_begin && u64{address_} + size <= safe_end);
    }

    PODLIFT_INLINE const PageTables& tables() const { return PageTables::below(base_); }

    u8* base_;
    u8* origin_;
    std::ptrdiff_t offset_;
    Address address_;
    bool is_trusted_ = false;
};

// The guest's flat, wrapping 32-bit space. It is a view: copies are cheap and share the bytes.
class Memory {
public:
    // `base` starts 4 GiB of address space and has PageTables below it.
    explicit Memory(std::uint8_t* base) : base_(base), window_{0, base} {}

    // For a routine that starts with this esp.
    PODLIFT_INLINE Memory(const Memory& whole, Address esp) : base_(whole.base_), window_{esp, base_ + esp} {
        constexpr auto size = StackWindow::below + StackWindow::above + StackWindow::widest_access;
        window_.is_usable = PageTables::fits<size>(base_, offsetof(PageTables, write_limit), esp - StackWindow::below);
    }

    template <class T>
    PODLIFT_INLINE Cell<T> cell(Address address) const {
        return {base_, address, window_};
    }

    PODLIFT_INLINE Cell<std::uint8_t> u8(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::uint16_t> u16(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::uint32_t> u32(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::uint64_t> u64(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::int8_t> i8(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::int16_t> i16(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::int32_t> i32(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<std::int64_t> i64(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<x87::Float32> f32(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<x87::Float64> f64(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<x87::Float80> f80(Address address) const { return {base_, address, window_}; }
    PODLIFT_INLINE Cell<x87::Bcd> bcd(Address address) const { return {base_, address, window_}; }

    // For the host program: unchecked. The pointer is for the bytes from `address` upwards.
    std::uint8_t* host(Address address) const {
        if (address < tables().lifted_code_end) tables().is_code_exposed = true;
        return base_ + address;
    }
    PageTables& tables() const { return PageTables::below(base_); }

private:
    std::uint8_t* base_;
    StackWindow window_;
};

} // namespace podlift
