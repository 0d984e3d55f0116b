#pragma once

#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

#include "x87/fpu.hpp"

namespace podlift::x87::test {

struct Flags {
    bool cf = false, pf = false, af = false, zf = false, sf = false, of = false;

    friend bool operator==(const Flags&, const Flags&) = default;
};

using Bytes = std::array<std::uint8_t, 108>;

template <class T>
struct Cell {
    using Value = T;
    static constexpr std::size_t size = std::is_same_v<T, Float80> || std::is_same_v<T, Bcd> ? 10 : sizeof(T);

    T load() const {
        T value{};
        std::memcpy(static_cast<void*>(&value), bytes.data(), size);
        return value;
    }
    void store(T value) const { std::memcpy(bytes.data(), &value, size); }

    Bytes& bytes;
};

// All that an x87 instruction can read or write.
struct Situation {
    State fpu;
    Flags flags;
    Bytes memory{};

    template <class T>
    Cell<T> cell() {
        return {memory};
    }

    friend bool operator==(const Situation&, const Situation&) = default;
};

std::string describe(const Situation& situation);

// A count of cases, which PODLIFT_LONG=1 multiplies.
inline int campaign(int cases) { return std::getenv("PODLIFT_LONG") != nullptr ? cases * 20 : cases; }

} // namespace podlift::x87::test
