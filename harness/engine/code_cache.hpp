#pragma once

#include <algorithm>
#include <array>

#include "harness/engine/address_table.hpp"
#include "harness/engine/environment.hpp"
#include "harness/engine/operands.hpp"

namespace podlift::harness {

// What an oracle knows about each instruction, kept true when code patches itself.
// Facts are made from the environment, the address, and the instruction if there is one.
template <class Facts>
class CodeCache {
public:
    CodeCache(const Environment& environment, const Space& memory) : environment_(environment), memory_(memory) {}

    // The address must be mapped.
    const Facts& at(Address address) {
        Entry& entry = entries_.find_or_make(address, [&] { return read(address); });
        const u8* const now = memory_.host(address);
        bool is_current = entry.length != 0;
        for (unsigned i = 0; i < entry.length; ++i) is_current &= entry.bytes[i] == now[i];
        if (!is_current) entry = read(address);
        return entry.facts;
    }

private:
    struct Entry {
        u8 length = 0;
        std::array<u8, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
        Facts facts;
    };

    [[gnu::noinline]] Entry read(Address address) const {
        auto instruction = decode_at(memory_, address);
        const u8 length = instruction ? instruction->info.length : 0;
        Entry entry{length, {}, Facts(environment_, address, std::move(instruction))};
        std::copy_n(memory_.host(address), length, entry.bytes.begin());
        return entry;
    }

    const Environment& environment_;
    const Space& memory_;
    AddressTable<Entry> entries_;
};

} // namespace podlift::harness
