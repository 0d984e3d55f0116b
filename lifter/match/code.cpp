#include "lifter/match/code.hpp"

#include <algorithm>

namespace podlift::lifter::match {
namespace {

using enum Reference::Kind;

constexpr std::size_t shortest_string = 4, longest_string = 400;
constexpr u32 largest_record = 0x1000, smallest_bias = 0x100000;

u32 label_from(const auto& bytes) {
    u64 hash = 0;
    for (const u8 byte : bytes) hash = mix(hash, byte);
    return static_cast<u32>(hash >> 32) | 1;
}

// `width` is 2 for UTF-16.
u32 string_label(std::span<const u8> bytes, std::size_t width) {
    const auto is_text = [](u8 byte) { return (byte >= ' ' && byte < 0x7f) || byte == '\n' || byte == '\t'; };
    std::size_t size = 0;
    for (; size + width <= bytes.size() && size < longest_string; size += width) {
        if (width == 2 && bytes[size + 1] != 0) return 0;
        if (bytes[size] == 0) break;
        if (!is_text(bytes[size])) return 0;
    }
    return size >= shortest_string * width ? label_from(bytes.first(size)) : 0;
}

bool does_nothing(const Operation& instruction) {
    // Microsoft's routines begin with mov edi, edi.
    return instruction.is_padding() && (instruction.kind != Kind::mov || instruction.operands[0].reg != reg::edi);
}

bool can_take_an_address(Kind kind) {
    return kind == Kind::mov || kind == Kind::push || kind == Kind::add || kind == Kind::sub || kind == Kind::cmp;
}

} // namespace

Code::Code(const Image& image, const Image& other)
    : image_(image),
      trusts_relocations_(!image.relocations.empty() && !other.relocations.empty()),
      own_(extent_of(image)),
      other_(extent_of(other)),
      numbers_(image) {
    for (const Import& import : image.imports) {
        for (const Address slot : import.slots) import_slots_[slot] = &import;
    }
}

Code::Bounds Code::extent_of(const Image& image) {
    Bounds extent{~Address{0}, 0};
    for (const Segment& segment : image.segments) {
        if (segment.address < import_area) extent = {std::min(extent.begin, segment.address), segment.end()};
    }
    return extent;
}

const Op* Code::at(Address address) {
    u32* number = numbers_.find(address);
    if (number == nullptr) return nullptr;
    if (*number == 0) {
        const auto instruction = decode(image_.bytes_at(address), address, image_.has_io_privilege);
        if (!instruction) return nullptr;
        ops_.push_back(summarise(*instruction));
        *number = ops_.size();
    }
    return &ops_[*number - 1];
}

const Op* Code::past_padding(Address address) {
    const Op* op = at(address);
    while (op != nullptr && op->is_padding) op = at(op->next());
    return op;
}

std::optional<Address> Code::pointer_at(Address slot) const {
    const auto value = image_.dword_at(slot);
    return value && own_.contains(*value) && holds_address(slot, *value) ? value : std::nullopt;
}

const Import* Code::import_through(Address slot) const {
    const auto found = import_slots_.find(slot);
    return found == import_slots_.end() ? nullptr : found->second;
}

bool Code::holds_address(Address slot, u32 value) const {
    if (trusts_relocations_) return std::ranges::binary_search(image_.relocations, slot);
    return own_.contains(value) || other_.contains(value);
}

std::optional<Reference> Code::in_displacement(const Operation& instruction) const {
    const auto& field = instruction.encoding.displacement;
    const Operand* memory = instruction.visible_memory();
    if (field.bits != 32 || memory == nullptr) return std::nullopt;
    const u32 value = field.value;
    if (holds_address(instruction.address + field.offset, value)) {
        const auto taken = trusts_relocations_ ? pointer : possible;
        return Reference{value, 0, instruction.kind == Kind::lea ? taken : operand, field.offset};
    }
    // A table's address may be biased, far out of the image, to cancel high bits that the index is known to have.
    const bool is_far = std::min(value, 0 - value) >= smallest_bias;
    if (!trusts_relocations_ && !image_.got && is_far && instruction.kind != Kind::lea)
        return Reference{value, 0, possible, field.offset};
    // Position-independent code counts from the GOT, which it keeps in any register but mostly in ebx.
    const Register base = memory->memory.base;
    if (!image_.got || base == reg::esp || !own_.contains(*image_.got + value)) return std::nullopt;
    const bool is_small = std::min(value, 0 - value) < largest_record;
    if (is_small && base != reg::ebx) return std::nullopt;
    return Reference{*image_.got + value, 0, possible, field.offset};
}

std::optional<Reference> Code::in_immediate(const Operation& instruction) const {
    const auto& field = instruction.encoding.immediates[0];
    if (field.bits != 32) return std::nullopt;
    const u32 value = field.value;
    // The GOT is found by adding to the address that a call, or a call and a pop, just gave.
    if (image_.got && instruction.kind == Kind::add && instruction.address + value - *image_.got <= 1)
        return Reference{*image_.got, 0, pointer, field.offset};
    if (!holds_address(instruction.address + field.offset, value)) return std::nullopt;
    if (trusts_relocations_) return Reference{value, 0, pointer, field.offset};
    if (!can_take_an_address(instruction.kind)) return std::nullopt;
    return Reference{value, 0, possible, field.offset};
}

u32 Code::label_of(Address address, const Operation& user) const {
    if (const Import* import = import_through(address)) return label_from(import->name);
    const auto bytes = image_.bytes_at(address);
    if (user.is_x87()) {
        const Operand& memory = *user.visible_memory();
        const auto value = bytes.first(std::min<std::size_t>(memory.size(), bytes.size()));
        const bool is_constant = !memory.is_written && memory.memory.is_fixed();
        return is_constant && std::ranges::any_of(value, std::identity()) ? label_from(value) : 0;
    }
    if (image_.in_code_section(address) || pointer_at(address)) return 0;
    const u32 narrow = string_label(bytes, 1);
    return narrow != 0 ? narrow : string_label(bytes, 2);
}

Op Code::summarise(const Operation& instruction) const {
    Op op{.address = instruction.address,
          .target = instruction.direct_target(),
          .flow = instruction.flow(),
          .kind = instruction.kind,
          .mnemonic = instruction.mnemonic,
          .length = instruction.length,
          .is_padding = does_nothing(instruction)};
    op.token = mix(0, op.mnemonic);
    if (op.target) return op;

    std::array<u8, max_instruction_length> bytes = instruction.encoding.bytes;
    for (auto reference : {in_displacement(instruction), in_immediate(instruction)}) {
        if (!reference) continue;
        reference->label = label_of(reference->to, instruction);
        std::fill_n(bytes.begin() + reference->offset, 4, 0);
        op.token = mix(op.token, reference->offset);
        op.held[op.reference_count++] = *reference;
    }
    for (const u8 byte : std::span(bytes).first(op.length)) op.token = mix(op.token, byte);
    return op;
}

} // namespace podlift::lifter::match
