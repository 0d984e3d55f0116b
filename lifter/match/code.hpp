#pragma once

#include <array>
#include <deque>
#include <unordered_map>

#include "lifter/image/image.hpp"
#include "lifter/isa/operation.hpp"

namespace podlift::lifter::match {

constexpr u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value ^ 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + value;
}

// An address that an instruction holds.
struct Reference {
    // The kinds run from the surest sign of what lies there to the least sure.
    enum class Kind : u8 {
        transfer, // the target of a call or jump
        operand,  // of a memory access
        pointer,  // taken as a value; it may be the end of one object and the start of the next
        possible, // it looks like an address, but may be a constant
    };
    Address to = 0;
    u32 label = 0; // a hash of the import, string or x87 constant there; 0 if there is none
    Kind kind = Kind::transfer;
    u8 offset = 0; // of its four bytes in the instruction
};

// What matching keeps of an instruction.
struct Op {
    u64 token = 0; // a hash of it with addresses masked; short and near jumps are alike
    Address address = 0;
    std::optional<Address> target;
    Flow flow = Flow::stop;
    Kind kind = Kind::other;
    u16 mnemonic = 0;
    u8 length = 0;
    bool is_padding = false;
    u8 reference_count = 0;
    std::array<Reference, 2> held;

    Address next() const { return address + length; }
    std::span<const Reference> references() const { return {held.data(), reference_count}; }
};

// One value for each byte of an image's code sections.
template <class Value>
class PerCodeByte {
public:
    explicit PerCodeByte(const Image& image) {
        for (const Section& section : image.sections) {
            if (section.code) parts_.emplace_back(section.address, std::vector<Value>(section.size));
        }
    }

    // Null outside the code.
    Value* find(Address address) {
        for (auto& [start, values] : parts_) {
            if (address - start < values.size()) return &values[address - start];
        }
        return nullptr;
    }

private:
    std::vector<std::pair<Address, std::vector<Value>>> parts_;
};

// A build's instructions, each decoded once. It never looks at symbols.
class Code {
public:
    // Both builds must mask alike. Unless both have relocations, any value within either image is masked.
    Code(const Image& image, const Image& other);

    const Image& image() const { return image_; }

    // Null outside the code sections, or if the bytes are no instruction.
    const Op* at(Address address);
    // The first instruction from here on that is not padding.
    const Op* past_padding(Address address);

    // What the dword at `slot` points to, if it is an address.
    std::optional<Address> pointer_at(Address slot) const;
    // The import whose slot this is.
    const Import* import_through(Address slot) const;

private:
    struct Bounds {
        Address begin = 0, end = 0;
        bool contains(Address address) const { return address >= begin && address <= end; }
    };
    static Bounds extent_of(const Image& image);

    Op summarise(const Operation& instruction) const;
    std::optional<Reference> in_displacement(const Operation& instruction) const;
    std::optional<Reference> in_immediate(const Operation& instruction) const;
    bool holds_address(Address slot, u32 value) const;
    u32 label_of(Address address, const Operation& user) const;

    const Image& image_;
    bool trusts_relocations_;
    Bounds own_, other_;
    std::unordered_map<Address, const Import*> import_slots_;
    PerCodeByte<u32> numbers_; // from 1, in `ops_`
    std::deque<Op> ops_;
};

} // namespace podlift::lifter::match
