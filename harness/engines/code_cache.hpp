#pragma once

#include <algorithm>

#include "harness/engines/address_table.hpp"
#include "harness/engines/environment.hpp"
#include "harness/engines/operands.hpp"

namespace podlift::harness {

// What an oracle knows about each instruction, kept true when code patches itself.
// Facts are made from the environment, the address, and the instruction if there is one.
template <class Facts>
class CodeCache {
public:
    CodeCache(const Environment& environment, const Space& memory) : environment_(environment), memory_(memory) {}

    // The address must be mapped.
    [[gnu::always_inline]] const Facts& at(Address address) {
        Entry& entry = entries_.find_or_make(address, [this, address] { return read(address); });
        const bool may_be_stale =
            entry.was_touched || memory_.is_touched(address) || memory_.is_touched(entry.last_byte);
        if (may_be_stale || entry.setup_version != memory_.setup_version()) [[unlikely]]
            refresh(entry, address);
        return entry.facts;
    }

private:
    struct Entry {
        bool was_touched = false; // so its bytes may not be those that an untouched page has
        Address last_byte = 0;
        u64 setup_version = 0;
        Bytes bytes;
        Facts facts;
    };

    Entry read(Address address) const {
        auto instruction = decode_at(memory_, address);
        if (instruction) instruction->has_io_privilege = environment_.image.has_io_privilege;
        const u32 length = instruction ? instruction->length : 0;
        const Address last_byte = address + std::max(length, 1U) - 1;
        return {length == 0 || memory_.is_touched(address) || memory_.is_touched(last_byte),
                last_byte,
                memory_.setup_version(),
                {memory_.host(address), memory_.host(address) + length},
                Facts(environment_, address, std::move(instruction))};
    }

    [[gnu::noinline]] void refresh(Entry& entry, Address address) const {
        if (entry.bytes.empty() || !std::equal(entry.bytes.begin(), entry.bytes.end(), memory_.host(address)))
            entry = read(address);
        entry.was_touched |= memory_.is_touched(address) || memory_.is_touched(entry.last_byte);
        entry.setup_version = memory_.setup_version();
    }

    const Environment& environment_;
    const Space& memory_;
    AddressTable<Entry> entries_;
};

} // namespace podlift::harness
