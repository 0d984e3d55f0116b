#include "harness/subject/port/port_flags.hpp"

namespace podlift::harness {

PortFlags::Known PortFlags::find(Address address) const {
    const auto found = uses_.find(address);
    if (found == uses_.end()) return {};
    const lifter::FlagUse& use = found->second;
    if (use.setter == nullptr || !index_.marks(use.setter->address)) return {eflags::arithmetic & ~use.kept};
    Known known{eflags::arithmetic & ~(use.kept | use.implied), use.implied};
    if (dropped_at(*use.setter) != 0) {
        known.source.emplace(*use.setter);
    } else if (use.has_plain_condition && !index_.mentions_flags(address)) {
        known.beside.emplace(*use.setter);
    }
    return known;
}

const PortFlags::Known& PortFlags::known_at(Address address) {
    return known_.find_or_make(address, [&] { return find(address); });
}

u32 PortFlags::complete(Cpu& cpu, const Space& memory) {
    const Known& known = known_at(cpu.eip);
    if (known.source) {
        const u32 implied = known.source->of(cpu, memory).pack() & known.implied;
        cpu.flags = Flags::unpack((cpu.flags.pack() & ~known.implied) | implied);
    }
    return known.meaningless;
}

u32 PortFlags::dropped_at(const lifter::Site& site) const {
    const auto use = uses_.find(site.address);
    const bool drops = use != uses_.end() && use->second.drops_own && !index_.mentions_flags(site.address);
    return drops ? flag_effect(*site.instruction).defines : 0;
}

std::optional<Address> PortFlags::missing_setter_of(Address condition) const {
    const auto use = uses_.find(condition);
    if (use == uses_.end() || !use->second.has_plain_condition || !index_.mentions_flags(condition))
        return std::nullopt;
    return dropped_at(*use->second.setter) != 0 ? std::optional(use->second.setter->address) : std::nullopt;
}

} // namespace podlift::harness
