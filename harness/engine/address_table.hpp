#pragma once

#include <array>
#include <deque>
#include <memory>

#include "lifter/support/types.hpp"

namespace podlift::harness {

// A map from addresses that is quick enough to ask at every instruction. Values never move.
template <class Value>
class AddressTable {
public:
    template <class Make>
    Value& find_or_make(Address address, Make&& make) {
        auto& block = blocks_[address >> block_bits];
        if (!block) block = std::make_unique<Block>();
        Value*& value = (*block)[address & ((1U << block_bits) - 1)];
        if (value == nullptr) value = &values_.emplace_back(make());
        return *value;
    }

    // In the order in which they were made.
    std::deque<Value>& values() { return values_; }
    const std::deque<Value>& values() const { return values_; }

private:
    static constexpr unsigned block_bits = 16;
    using Block = std::array<Value*, 1U << block_bits>;

    std::vector<std::unique_ptr<Block>> blocks_{std::size_t{1} << (32 - block_bits)};
    std::deque<Value> values_;
};

} // namespace podlift::harness
