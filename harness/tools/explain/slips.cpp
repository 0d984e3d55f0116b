#include "harness/tools/explain/slips.hpp"

#include <fmt/format.h>

#include "lifter/analysis/register_bits.hpp"

namespace podlift::harness {
namespace {

// One line of a hand port stands for all copies in an unrolled loop, and one function for the same step on u and v.
void add_groups(const lifter::Program& program, std::vector<Slip>& slips) {
    std::map<std::string, Slip> groups;
    for (const Slip& slip : slips) {
        if (slip.addresses.size() != 1) continue;
        const lifter::Site& site = program.sites.at(slip.addresses[0]);
        const std::string mnemonic = fmt::format("{} {}", site.instruction->name(), constant_of(site).value_or(0));
        for (const std::string& likeness : {"text " + site.instruction->text(), "name " + mnemonic}) {
            Slip& group =
                groups.try_emplace(likeness + slip.kind + slip.what, Slip{slip.kind, slip.what}).first->second;
            group.addresses.push_back(site.address);
            std::ranges::copy(slip.tampers, std::back_inserter(group.tampers));
            std::ranges::copy(slip.patches, std::back_inserter(group.patches));
        }
    }
    std::set<std::pair<std::string, std::vector<Address>>> added;
    for (auto& [key, group] : groups) {
        if (group.addresses.size() > 1 && added.emplace(group.what, group.addresses).second)
            slips.push_back(std::move(group));
    }
}

} // namespace

std::vector<Slip> slips_in(const Subject& subject, const std::set<Address>& instructions, const Space& memory,
                           u16 control_word) {
    std::vector<Slip> slips;
    std::vector<const lifter::Operation*> x87;
    for (const Address address : instructions) {
        const lifter::Site& site = subject.program().sites.at(address);
        if (address >= lifter::import_area || site.flow != lifter::Flow::next || !site.instruction->is_supported())
            continue;
        if (site.patched_opcode || site.patched_displacement) continue;
        add_constant_slips(site, memory, slips);
        add_reciprocal_slips(*site.instruction, slips);
        if (site.instruction->is_x87()) x87.push_back(&*site.instruction);
    }
    add_x87_slips(x87, slips);
    for (Fault& fault : faults_in(subject, instructions, {&control_word, 1})) {
        Slip slip{fault.kind, fault.what};
        for (const Tamper& tamper : fault.tampers) slip.addresses.push_back(tamper.address);
        slip.tampers = std::move(fault.tampers);
        slips.push_back(std::move(slip));
    }
    add_groups(subject.program(), slips);
    return slips;
}

} // namespace podlift::harness
