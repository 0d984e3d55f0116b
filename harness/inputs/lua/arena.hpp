#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace podlift::harness::lua {

// All of one Lua state's memory, so that a copy of the live bytes is a snapshot of the state.
class Arena {
public:
    static constexpr std::size_t capacity = std::size_t{256} << 20;

    Arena();
    ~Arena();
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;

    // Like lua_Alloc, it frees if `new_size` is 0. It gives null when the arena is full.
    void* reallocate(void* block, std::size_t old_size, std::size_t new_size);

    void take_snapshot();
    void restore_snapshot();

private:
    struct FreeBlock {
        FreeBlock* next;
    };
    struct SavedRun {
        std::size_t offset, size;
    };

    std::byte* base_;
    std::size_t top_ = 0;
    std::array<FreeBlock*, 96> free_{}; // by size class

    std::size_t saved_top_ = 0;
    std::vector<SavedRun> saved_extents_;
    std::vector<std::byte> saved_bytes_;
};

} // namespace podlift::harness::lua
