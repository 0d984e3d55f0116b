#include "lifter/flow/taken_addresses.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "lifter/flow/image_memory.hpp"
#include "lifter/flow/indirect.hpp"
#include "lifter/flow/site_reader.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 longest_gap = 128; // bytes without a pointer, within a table or a structure
constexpr u32 longest_method_table = 0x200;
constexpr std::size_t instructions_tried = 200; // of what may be a function

// A PE file with relocations lists every such dword. An ELF executable lists only some.
bool may_hold_address(const Image& image, Address place) {
    const bool lists_all = image.format == ImageFormat::pe && !image.relocations.empty();
    return !lists_all || std::ranges::binary_search(image.relocations, place);
}

bool is_text(std::span<const u8> bytes) {
    constexpr std::ptrdiff_t shortest = 4;
    const auto end = std::ranges::find_if(bytes, [](u8 byte) { return std::isprint(byte) == 0 && byte != '\n'; });
    return end - bytes.begin() >= shortest && end != bytes.end() && *end == 0;
}

// Whether a function could end just before this address, with padding, a return or a jump.
bool follows_an_end(const Image& image, Address address) {
    constexpr u32 usual_alignment = 16;
    if (address % usual_alignment == 0 || !image.in_code_section(address - 1)) return true;
    for (u32 length = 1; length <= max_instruction_length; ++length) {
        const auto last = decode(image.bytes_at(address - length), address - length);
        if (!last || last->next() != address) continue;
        if (last->flow() != Flow::next || last->is_padding()) return true;
    }
    return image.bytes_at(address - 1).front() == 0;
}

} // namespace

std::set<Address> TakenAddresses::find_more() {
    for (const auto& [address, site] : program_.sites) {
        if (site.instruction && address < import_area && seen_sites_.insert(address).second) look_at(site);
    }
    while (!data_to_scan_.empty()) {
        const Address start = data_to_scan_.back();
        data_to_scan_.pop_back();
        scan_data(start);
    }
    std::set<Address> found;
    for (const Address entry : std::exchange(code_to_judge_, {})) {
        if (looks_like_function(entry)) found.insert(entry);
    }
    return found;
}

void TakenAddresses::look_at(const Site& site) {
    const Operation& instruction = *site.instruction;
    // Where such a transfer goes is known already.
    if (site.flow != Flow::next && !site.is_open) return;
    if (const Operand* slot = instruction.visible_memory(); site.flow == Flow::call && slot != nullptr) {
        const MemoryPlace& place = slot->memory;
        if (place.base && place.base != reg::esp && !place.index) note_methods(place.displacement);
    }
    const auto holds_address = [&](ByteRange field) {
        return field.size() == 4 && may_hold_address(image_, field.begin);
    };
    const bool passes_on = instruction.kind == Kind::mov || instruction.kind == Kind::push ||
                           instruction.kind == Kind::add || instruction.kind == Kind::and_;
    for (const Operand& operand : instruction.visible()) {
        if (operand.is_immediate() && passes_on && holds_address(immediate_bytes(instruction)))
            note_pointer(operand.value);
        if (!operand.is_memory() || instruction.encoding.displacement.bits != 32) continue;

        // Position-independent code counts from the GOT, which it may keep in any register.
        const bool may_be_relative = image_.got && !operand.memory.is_fixed() && operand.memory.base != reg::esp;
        Address place = operand.memory.displacement;
        if (!holds_address(displacement_bytes(instruction)) || image_.bytes_at(place).empty()) {
            if (!may_be_relative) continue;
            place += *image_.got;
        }
        if (operand.is_accessed && image_.in_code_section(place)) {
            used_as_data_.insert(place);
            data_to_scan_.push_back(place);
        } else if (operand.is_accessed && operand.memory.is_fixed()) {
            if (operand.is_read && holds_pointer(place)) note_pointer(*image_.dword_at(place));
        } else {
            note_pointer(place);
        }
    }
}

// An object that the file holds ready-made points to its table of methods, and no instruction need mention either.
void TakenAddresses::note_methods(u32 offset) {
    constexpr std::size_t most_classes = 4; // Any more are likelier to be other records.
    if (offset >= longest_method_table || !seen_method_offsets_.insert(offset).second) return;
    std::set<Address> methods;
    for (const Section& section : image_.sections) {
        for (Address object = section.address; !section.code && object - section.address < section.size; object += 4) {
            const Address table = image_.dword_at(object).value_or(0);
            if (table == 0 || image_.in_code_section(table) || !holds_pointer(object) || !holds_pointer(table + offset))
                continue;
            if (const Address method = *image_.dword_at(table + offset); image_.in_code_section(method))
                methods.insert(method);
        }
    }
    if (methods.size() > most_classes) return;
    for (const Address method : methods) note_pointer(method);
}

void TakenAddresses::note_pointer(Address pointer) {
    if (image_.bytes_at(pointer).empty() || !seen_pointers_.insert(pointer).second) return;
    if (is_code(image_, pointer)) {
        code_to_judge_.push_back(pointer);
    } else if (pointer < import_area && !is_text(image_.bytes_at(pointer))) {
        data_to_scan_.push_back(pointer);
    }
}

bool TakenAddresses::holds_pointer(Address slot) const {
    const auto value = image_.dword_at(slot);
    if (!value || image_.bytes_at(*value).empty() || std::ranges::binary_search(image_.plt_slots, slot)) return false;
    return *value >= import_area || may_hold_address(image_, slot);
}

// An object's end is not written down, so the scan goes on for as long as pointers keep coming.
void TakenAddresses::scan_data(Address start) {
    // The GOT's slots have nothing to do with each other, nor have the dwords among code.
    const u32 gap = is_in_got(image_, start) || image_.in_code_section(start) ? 4 : longest_gap;
    u64 end = u64{start} + gap;
    for (Address slot = start & ~3U; slot < end && image_.dword_at(slot); slot += 4) {
        if (slot > start && starts_other_object(slot)) return;
        if (!holds_pointer(slot)) continue;
        if (!seen_slots_.insert(slot).second) return;
        note_pointer(*image_.dword_at(slot));
        if (!is_in_got(image_, slot)) end = u64{slot} + 4 + gap;
    }
}

bool TakenAddresses::starts_other_object(Address address) const {
    if (std::ranges::binary_search(image_.symbols, address, {}, &Symbol::address)) return true;
    // A switch's table holds labels, which are no functions.
    return std::ranges::any_of(known_.places_that_mention(address), [&](Address place) {
        constexpr u32 head_of_table_jump = 3;
        const auto user = decode(image_.bytes_at(place - head_of_table_jump), place - head_of_table_jump);
        return user && user->flow() == Flow::jump && user->next() == place + 4 && !user->direct_target();
    });
}

// Data that is taken for code could no longer be written, so the first instructions must all be ordinary ones.
bool TakenAddresses::looks_like_function(Address entry) const {
    if (program_.functions.contains(entry) || image_.import_at(entry) != nullptr) return true;
    if (program_.sites.contains(entry) || known_.is_inside_instruction(entry) || !follows_an_end(image_, entry))
        return false;

    std::set<Address> seen{entry};
    for (std::vector<Address> work{entry}; !work.empty() && seen.size() < instructions_tried;) {
        const Site site = read_site(image_, work.back());
        work.pop_back();
        if (!site.instruction || !is_code(image_, site.address) || used_as_data_.contains(site.address)) return false;
        const bool is_blank = site.instruction->length == 2 && image_.read(site.address, 2) == Bytes(2);
        if (is_blank || known_.is_inside_instruction(site.address)) return false;
        if (site.instruction->restriction() == Restriction::privileged) return false;
        if (site.flow == Flow::stop && site.address == entry) return false;
        if (!std::ranges::all_of(site.targets, [&](Address target) { return is_code(image_, target); })) return false;
        for (const Address next : site.successors()) {
            if (seen.insert(next).second) work.push_back(next);
        }
    }
    return true;
}

} // namespace podlift::lifter
