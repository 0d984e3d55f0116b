#include "harness/inputs/lua/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace podlift::harness::lua {

namespace {

constexpr std::size_t grain = 16;

// The classes hold 1 to 8 grains, and then four sizes to each doubling.
constexpr std::size_t class_of(std::size_t size) {
    const std::size_t more_grains = (size - 1) / grain;
    const std::size_t doublings = std::max<std::size_t>(std::bit_width(more_grains), 3) - 3;
    return 4 * doublings + (more_grains >> doublings);
}

constexpr std::size_t size_of(std::size_t size_class) {
    const std::size_t doublings = std::max<std::size_t>(size_class / 4, 1) - 1;
    return grain * ((size_class - 4 * doublings + 1) << doublings);
}

} // namespace

Arena::Arena() {
    static_assert(class_of(capacity) < std::tuple_size_v<decltype(free_)>);
    void* memory = mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    base_ = static_cast<std::byte*>(memory);
}

Arena::~Arena() { munmap(base_, capacity); }

void* Arena::reallocate(void* block, std::size_t old_size, std::size_t new_size) {
    if (new_size > capacity) return nullptr;
    void* result = nullptr;
    if (new_size != 0) {
        const std::size_t size_class = class_of(new_size);
        if (block != nullptr && size_class == class_of(old_size)) return block;
        if (FreeBlock*& first = free_[size_class]; first != nullptr) {
            result = first;
            first = first->next;
        } else {
            if (size_of(size_class) > capacity - top_) return nullptr;
            result = base_ + top_;
            top_ += size_of(size_class);
        }
    }
    if (block != nullptr) {
        if (result != nullptr) std::memcpy(result, block, std::min(old_size, new_size));
        FreeBlock*& first = free_[class_of(old_size)];
        first = new (block) FreeBlock{first};
    }
    return result;
}

// Blocks that are free now are never used again, so the snapshot can leave them out.
void Arena::take_snapshot() {
    std::vector<SavedRun> holes{{top_, 0}};
    for (std::size_t size_class = 0; size_class < free_.size(); ++size_class) {
        for (FreeBlock* block = free_[size_class]; block != nullptr; block = block->next) {
            holes.push_back(
                {static_cast<std::size_t>(reinterpret_cast<std::byte*>(block) - base_), size_of(size_class)});
        }
    }
    std::ranges::sort(holes, {}, &SavedRun::offset);

    constexpr std::size_t worth_skipping = 512;
    saved_extents_ = {{0, 0}};
    std::size_t live = 0;
    for (const SavedRun& hole : holes) {
        if (hole.offset > live) {
            const SavedRun last = saved_extents_.back();
            if (live - (last.offset + last.size) >= worth_skipping) saved_extents_.push_back({live, 0});
            saved_extents_.back().size = hole.offset - saved_extents_.back().offset;
        }
        live = hole.offset + hole.size;
    }
    saved_bytes_.clear();
    for (const auto [offset, size] : saved_extents_) {
        saved_bytes_.insert(saved_bytes_.end(), base_ + offset, base_ + offset + size);
    }
    saved_top_ = saved_extents_.back().offset + saved_extents_.back().size;
}

void Arena::restore_snapshot() {
    const std::byte* source = saved_bytes_.data();
    for (const auto [offset, size] : saved_extents_) {
        std::memcpy(base_ + offset, source, size);
        source += size;
    }
    top_ = saved_top_;
    free_ = {};
}

} // namespace podlift::harness::lua
