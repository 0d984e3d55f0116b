#pragma once

#include <array>
#include <deque>
#include <memory>

#include "support/types.hpp"

namespace podlift::harness {

// A map from addresses that is quick enough to ask at every instruction. Values never move.
template <class Value>
class AddressTable {
public:
    template <class Make>
    [[gnu::always_inline]] Value& find_or_make(Address address, Make make) {
        const Block* const block = blocks_[address >> block_bits].get();
        Value* const value = block == nullptr ? nullptr : (*block)[address % block_size];
        return value != nullptr ? *value : add(address, make);
    }

    // The values are in the order in which they were made.
    const std::deque<Value>& values() const { return values_; }

private:
    static constexpr unsigned block_bits = 16;
    static constexpr u32 block_size = 1U << block_bits;
    using Block = std::array<Value*, block_size>;

    template <class Make>
    [[gnu::noinline]] Value& add(Address address, Make make) {
        auto& block = blocks_[address >> block_bits];
        if (!block) block = std::make_unique<Block>();
        Value& value = values_.emplace_back(make());
        (*block)[address % block_size] = &value;
        return value;
    }

    std::vector<std::unique_ptr<Block>> blocks_{std::size_t{1} << (32 - block_bits)};
    std::deque<Value> values_;
};

} // namespace podlift::harness
