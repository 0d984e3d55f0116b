#pragma once

#include <cstdint>
#include <memory>

#include "lifter/isa/operation.hpp"

namespace podlift::lifter {

struct AddressMode {
    Register base, index;
    u8 scale = 0;
    std::int64_t displacement = 0;
    Prefix segment = Prefix::none; // an override

    bool is_16_bit() const { return base.bits == 16; }
};

// An instruction on its way to the encoder. Each change gives a changed copy.
class Request {
public:
    explicit Request(Kind kind);
    explicit Request(const Operation& model);

    // The position of an operand may be one past the last.
    Request with_register(std::size_t position, Register reg) const;
    Request with_immediate(std::size_t position, std::int64_t value) const;
    Request with_dword_at(std::size_t position, Address address) const;

    // Changes the address of the memory operand that the request has.
    Request with_address(const AddressMode& mode) const;
    Request with_prefix(Prefix prefix) const;
    // Use this for an instruction whose address or counter is implied.
    Request with_16_bit_addresses() const;
    Request far() const;

    // Nothing if the encoder knows no such instruction.
    std::optional<Bytes> try_encode() const;
    // Throws Error then.
    Bytes encode() const;

private:
    struct Fields;
    explicit Request(const Fields& fields);

    std::shared_ptr<const Fields> fields_;
};

} // namespace podlift::lifter
