#include "lifter/flow/variants.hpp"

#include <algorithm>

#include "lifter/flow/patches.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/flow/slicer.hpp"
#include "support/error.hpp"

namespace podlift::lifter {

Site PatchFinder::read(Address address) const {
    Site site = read_site(image_, address);
    if (address >= import_area) return site;
    // What the file has here is only the rest of an instruction that a patch has made shorter.
    if (!site.instruction || known_.is_inside_instruction(address)) {
        for (const Bytes& bytes : written_over(address)) {
            auto variant = variant_of(address, bytes);
            if (!variant || is_in_filler(image_, address) || form_among(site, bytes) != nullptr) continue;
            site = std::move(*variant);
            site.patched_opcode = true;
            break;
        }
    }
    if (!site.instruction) return site;
    mark_operands(site);
    const Operation& instruction = *site.instruction;
    site.patched_opcode |= hints_.variants.contains(address);
    for (Address byte = address; byte != instruction.next() && known_.is_patched({address, instruction.next()}); ++byte)
        site.patched_opcode |= !is_operand_byte(instruction, byte) && known_.is_patched({byte, byte + 1});
    return site;
}

void PatchFinder::mark_operands(Site& form) const {
    const auto is_patched = [&](ByteRange field) {
        // A jump whose distance is patched can go anywhere, so a mere pointer to that is not enough.
        return known_.is_patched(field) || (!form.instruction->direct_target() && known_.is_listed_in_table(field));
    };
    form.patched_immediate = is_patched(immediate_bytes(*form.instruction));
    form.patched_displacement = is_patched(displacement_bytes(*form.instruction));
}

bool PatchFinder::add_variants(Site& site) const {
    const std::size_t count = site.variants.size();
    for (const Bytes& bytes : written_over(site.address)) {
        auto variant = variant_of(site.address, bytes);
        if (!variant || form_among(site, variant->instruction->bytes()) != nullptr) continue;
        if (site.variants.size() == max_variants) {
            throw Error(
                "{}: the instruction at {:#x} is patched to more than {} others, which is code made at run time",
                image_.path.string(), site.address, max_variants);
        }
        if (!variant->instruction->direct_target()) mark_operands(*variant);
        site.variants.push_back(std::move(*variant));
    }
    return site.variants.size() != count;
}

std::optional<Site> PatchFinder::variant_of(Address address, const Bytes& bytes) const {
    const auto written = decode(bytes, address);
    if (!written) return std::nullopt;
    return site_of(image_, address, decode(variant_bytes(image_, *written), address, image_.has_io_privilege));
}

// Each has the bytes of the file after those that are written.
std::vector<Bytes> PatchFinder::written_over(Address address) const {
    const auto rest = image_.bytes_at(address);
    const Bytes original(rest.begin(), rest.begin() + std::min<std::size_t>(rest.size(), max_instruction_length));
    std::vector<Bytes> found;
    if (const auto hinted = hints_.variants.find(address); hinted != hints_.variants.end()) {
        for (Bytes bytes : hinted->second) {
            if (bytes.size() < original.size())
                bytes.insert(bytes.end(), original.begin() + bytes.size(), original.end());
            found.push_back(std::move(bytes));
        }
    }
    const auto instruction = decode(original, address);
    for (const DirectStore& store : known_.stores_into({address, address + (instruction ? instruction->length : 1)})) {
        const Operation& writer = store.instruction;
        const bool flips = writer.kind == Kind::xor_ && writer.operands[1].is_immediate();
        if (store.bytes.size() > sizeof(u32) || (!flips && writer.kind != Kind::mov)) continue;
        for (const u32 value : flips ? std::set{writer.operands[1].value} : stored_constants(image_, known_, store)) {
            Bytes& bytes = found.emplace_back(original);
            for (u32 i = 0; i < store.bytes.size(); ++i) {
                const u32 offset = store.bytes.begin + i - address;
                if (offset < bytes.size())
                    bytes[offset] = (flips ? original[offset] : 0) ^ static_cast<u8>(value >> 8 * i);
            }
        }
    }
    return found;
}

} // namespace podlift::lifter
