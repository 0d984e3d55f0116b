#pragma once

#include <map>
#include <set>
#include <vector>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Instructions that run one after another. Only the first is jumped to, and only the last goes elsewhere.
struct Block {
    std::vector<const Site*> sites;
    // These are the edges of falling through and of direct jumps and branches.
    std::vector<Address> successors, predecessors;
    // Control can also come or go by a call, a return, a pointer, a patch, or an instruction outside the blocks.
    bool has_other_way_in = false, has_other_way_out = false;
};

// Each block's key is the address of its first instruction.
using Blocks = std::map<Address, Block>;

Blocks find_blocks(const Program& program, const std::set<Address>& instructions);

// A block for each instruction of the function, which also goes on after a call.
Blocks single_instructions(const Program& program, const Function& function);

enum class Direction { forward, backward };

// Spreads facts along the edges until they are the same on every pass, and gives those that meet each instruction:
// before it if they go forward, and after it if they go backward. `outside` holds on the other ways in or out.
// `pass(site, facts)` gives the facts on the instruction's far side, and `Facts::add` says whether it has added any.
template <class Facts>
std::map<Address, Facts> spread_facts(const Blocks& blocks, Direction direction, const Facts& outside,
                                      const auto& pass) {
    const bool is_forward = direction == Direction::forward;
    std::map<Address, Facts> at_block, at_instruction;
    std::set<Address> waiting;
    for (const auto& [start, block] : blocks) {
        at_block[start] = (is_forward ? block.has_other_way_in : block.has_other_way_out) ? outside : Facts();
        waiting.insert(start);
    }
    while (!waiting.empty()) {
        const Address start = waiting.extract(is_forward ? waiting.begin() : std::prev(waiting.end())).value();
        const Block& block = blocks.at(start);
        Facts facts = at_block.at(start);
        for (std::size_t i = 0; i < block.sites.size(); ++i) {
            const Site& site = *block.sites[is_forward ? i : block.sites.size() - 1 - i];
            at_instruction[site.address] = facts;
            facts = pass(site, facts);
        }
        for (const Address next : is_forward ? block.successors : block.predecessors) {
            if (at_block.at(next).add(facts)) waiting.insert(next);
        }
    }
    return at_instruction;
}

// Where control goes from an instruction that neither calls, returns nor jumps through a pointer; else nothing.
std::vector<Address> plain_successors(const Site& site);

} // namespace podlift::lifter
