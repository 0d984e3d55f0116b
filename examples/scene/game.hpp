#pragma once

#include <cstring>
#include <initializer_list>
#include <span>

#include "port.hpp"
#include "runtime/process.hpp"

namespace scene {

using podlift::Address;
using podlift::i32;
using podlift::u16;
using podlift::u32;
using podlift::u8;

struct Registers {
    u32 eax = 0, edx = 0, ebx = 0, ecx = 0, esi = 0, edi = 0;
};

// The game's memory, and calls into its routines.
class Game {
public:
    Game() : process_(port::program, port::image) {}
    virtual ~Game() = default;
    Game(const Game&) = delete;
    Game& operator=(const Game&) = delete;

    // Returns eax. Throws std::runtime_error if the routine does not return.
    virtual u32 call(podlift::Routine routine, const Registers& registers, std::initializer_list<u32> stack);
    u32 call(podlift::Routine routine, const Registers& registers = {}) { return call(routine, registers, {}); }

    Address allocate(u32 size, u32 alignment = 8) { return process_.allocate(size, alignment); }

    template <class T>
    T load(Address address) const {
        T value;
        std::memcpy(&value, process_.memory.host(address), sizeof value);
        return value;
    }

    template <class T>
    void store(Address address, const T& value) {
        std::memcpy(process_.memory.host(address), &value, sizeof value);
    }

    template <class T>
    void store_all(Address address, std::span<const T> values) {
        std::memcpy(process_.memory.host(address), values.data(), values.size_bytes());
    }

protected:
    podlift::Process process_;
};

} // namespace scene
