#pragma once

#include <span>
#include <vector>

#include "lifter/flow/program.hpp"
#include "support/byte_range.hpp"

// Code that patches itself.
namespace podlift::lifter {

// The bytes of an instruction that a port can read from memory at run time. They are empty if it has none.
ByteRange immediate_bytes(const Operation& instruction);
ByteRange displacement_bytes(const Operation& instruction);
bool is_operand_byte(const Operation& instruction, Address byte);

// The bytes of one form of a site that its C++ does not read from memory, ascending.
std::vector<Address> fixed_bytes(const Site& form);

// The bytes whose values the port has built in without a check, ascending and merged. A store into them is a trap.
std::vector<ByteRange> baked_bytes(const Program& program);

// Which of the site's forms these bytes are, if their operands may differ. Null if none is.
const Site* form_among(const Site& site, std::span<const u8> bytes);

// The bytes by which a variant is known. Its operands are the file's, so that a patched one makes no new variant.
// A jump's distance is its own, since its target must be lifted.
Bytes variant_bytes(const Image& image, const Operation& instruction);

// Whether the address is in a long run of the zeros, int3s or nops that a program keeps for code that it will make.
bool is_in_filler(const Image& image, Address address);

} // namespace podlift::lifter
