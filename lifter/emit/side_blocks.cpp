#include "lifter/emit/side_blocks.hpp"

#include <map>

namespace podlift::lifter {
namespace {

class SideBlocks {
public:
    SideBlocks(const Program& program, const Part& part) : program_(program), part_(part) {
        const Site* previous = nullptr;
        for (const Address address : part.body) {
            if (previous == nullptr || !previous->continues || previous->after() != address) runs_.emplace_back();
            runs_.back().addresses.push_back(address);
            run_of_[address] = runs_.size() - 1;
            previous = &program.sites.at(address);
            for (const Address next : previous->successors()) sources_[next].push_back(address);
        }
    }

    std::vector<Address> order() {
        for (std::size_t run = 1; run < runs_.size(); ++run) {
            const std::optional<Address> jump = jump_to(run);
            if (!jump) continue;
            runs_[run].follows = jump;
            run_after_[*jump] = run;
        }
        for (std::size_t run = 0; run < runs_.size(); ++run) {
            if (!runs_[run].follows) write(run);
        }
        return order_;
    }

private:
    // Control runs from each of its instructions into the next, and nothing runs into the first.
    struct Run {
        std::vector<Address> addresses;
        std::optional<Address> follows; // the jump to which it has been moved
    };

    // Of the jumps that a run could follow, this is the last.
    std::optional<Address> jump_to(std::size_t run) {
        const Address head = runs_[run].addresses.front();
        if (part_.ways_in.contains(head)) return std::nullopt;
        std::optional<Address> last;
        for (const Address from : sources_[head]) {
            const Site& jump = program_.sites.at(from);
            if (fixed_target(jump) != head) return std::nullopt; // It is a case of a switch.
            const bool has_its_other_side = jump.flow == Flow::jump || part_.body.contains(jump.after());
            if (has_its_other_side && !is_within(run_of_.at(from), run)) last = from;
        }
        return last;
    }

    bool is_within(std::size_t inner, std::size_t outer) const {
        while (inner != outer && runs_[inner].follows) inner = run_of_.at(*runs_[inner].follows);
        return inner == outer;
    }

    void write(std::size_t run) {
        for (const Address address : runs_[run].addresses) {
            order_.push_back(address);
            if (const auto moved = run_after_.find(address); moved != run_after_.end()) write(moved->second);
        }
    }

    const Program& program_;
    const Part& part_;
    std::vector<Run> runs_;
    std::map<Address, std::size_t> run_of_, run_after_;
    std::map<Address, std::vector<Address>> sources_;
    std::vector<Address> order_;
};

} // namespace

std::optional<Address> fixed_target(const Site& site) {
    if (site.flow != Flow::jump && site.flow != Flow::branch) return std::nullopt;
    // A far jump must still have its selector checked.
    if (site.patched_immediate || site.patched_opcode || site.instruction->is_far) return std::nullopt;
    if (site.instruction->flow() != site.flow) return std::nullopt;
    return site.instruction->direct_target();
}

std::vector<Address> with_side_blocks_in_place(const Program& program, const Part& part) {
    return SideBlocks(program, part).order();
}

} // namespace podlift::lifter
