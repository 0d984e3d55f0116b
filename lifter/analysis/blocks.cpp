#include "lifter/analysis/blocks.hpp"

namespace podlift::lifter {

std::vector<Address> plain_successors(const Site& site) {
    if (!site.instruction || !site.instruction->is_supported() || site.patched_displacement) return {};
    if (site.patched_opcode || site.raises) return {};
    if (site.flow == Flow::next) return {site.instruction->next()};
    const auto target = site.instruction->direct_target();
    if (!target || site.patched_immediate || site.instruction->flow() == Flow::call) return {};
    return site.flow == Flow::branch ? std::vector{*target, site.instruction->next()} : std::vector{*target};
}

Blocks find_blocks(const Program& program, const std::set<Address>& instructions) {
    std::set<Address> other_ways_in, fallen_into, joins;
    for (const auto& [entry, function] : program.functions) other_ways_in.insert(entry);
    for (const auto& [address, site] : program.sites) {
        const std::vector<Address> successors = plain_successors(site);
        if (!instructions.contains(address) || successors.empty()) {
            other_ways_in.insert(site.targets.begin(), site.targets.end());
            other_ways_in.merge(site.successors());
        } else if (site.flow != Flow::next || !fallen_into.insert(successors[0]).second) {
            // Instructions can overlap, so that two fall into a third.
            joins.insert(successors.begin(), successors.end());
        }
    }
    const auto starts_block = [&](Address address) {
        return !fallen_into.contains(address) || joins.contains(address) || other_ways_in.contains(address);
    };

    Blocks blocks;
    for (const Address start : instructions) {
        if (!starts_block(start)) continue;
        Block& block = blocks[start];
        block.has_other_way_in = other_ways_in.contains(start);
        std::vector<Address> next{start};
        do {
            block.sites.push_back(&program.sites.at(next[0]));
            next = plain_successors(*block.sites.back());
        } while (next.size() == 1 && instructions.contains(next[0]) && !starts_block(next[0]));
        block.has_other_way_out = next.empty();
        for (const Address successor : next) {
            if (instructions.contains(successor)) {
                block.successors.push_back(successor);
                blocks[successor].predecessors.push_back(start);
            } else {
                block.has_other_way_out = true;
            }
        }
    }
    return blocks;
}

Blocks single_instructions(const Program& program, const Function& function) {
    Blocks blocks;
    blocks[function.entry].has_other_way_in = true;
    for (const Address address : function.body) {
        const Site& site = program.sites.at(address);
        Block& block = blocks[address];
        block.sites = {&site};
        const bool is_direct = site.flow == Flow::next ||
                               (site.instruction && site.instruction->direct_target() && !site.patched_immediate);
        const bool is_foreseen = site.flow == Flow::call ? site.continues : is_direct || site.flow == Flow::stop;
        block.has_other_way_out = !is_foreseen || site.patched_opcode || site.raises;
        for (const Address next : site.successors()) {
            if (function.body.contains(next)) {
                block.successors.push_back(next);
                blocks[next].predecessors.push_back(address);
            } else {
                block.has_other_way_out = true;
            }
        }
    }
    return blocks;
}

} // namespace podlift::lifter
