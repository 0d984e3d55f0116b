#include "lifter/match/survey.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "lifter/flow/indirect.hpp"
#include "lifter/flow/site_reader.hpp"

namespace podlift::lifter::match {
namespace {

constexpr unsigned deepest_call = 200; // past it a callee is taken to return, which spares the host's stack
constexpr std::size_t longest_path = 24;

class Surveyor {
public:
    explicit Surveyor(Code& code) : code_(code), image_(code.image()), marks_(image_) {}

    Survey run() {
        if (image_.entry) add_entry(*image_.entry);
        finish_walks();
        for (const Section& section : image_.sections) {
            if (section.code) sweep(section);
        }
        drop_inner_entries();
        add_pointer_targets();
        add_tail_targets();
        for (const Op* jump : jumps_) {
            if (survey_.entries.contains(*jump->target)) survey_.jumped_to.insert(*jump->target);
        }
        std::ranges::sort(survey_.branch_targets);
        return std::move(survey_);
    }

private:
    struct Mark {
        u32 walk = 0;     // the one that first came to the instruction here, from 1
        Address from = 0; // the instruction that it came from
        bool covered : 1 = false, run_into : 1 = false, branched_to : 1 = false;
    };
    struct Edge {
        Address to, from;
    };

    void add_entry(Address entry) {
        if (code_.at(entry) != nullptr && survey_.entries.insert(entry).second) waiting_.push_back({entry, 0});
    }

    // Tables wait until the code round them is known: it bounds them.
    void finish_walks() {
        while (!waiting_.empty() || !indirect_jumps_.empty()) {
            if (waiting_.empty()) {
                for (const Op* jump : std::exchange(indirect_jumps_, {})) read_table(*jump);
                continue;
            }
            const Edge step = waiting_.back();
            waiting_.pop_back();
            walk(step, 0);
        }
    }

    bool calls_import_without_return(const Op& op) const {
        const Import* import = op.reference_count == 1 ? code_.import_through(op.held[0].to) : nullptr;
        return import != nullptr && never_returns(*import);
    }

    bool comes_back(const Op& call, unsigned depth) {
        if (!call.target) return !calls_import_without_return(call);
        if (*call.target == call.next() || code_.at(*call.target) == nullptr) return true;
        add_entry(*call.target);
        survey_.called.insert(*call.target);
        // A callee that pops its return address leaves by a jump, which counts as returning.
        return depth == deepest_call || walk({*call.target, 0}, depth + 1);
    }

    // Marks what can be reached from here, and says whether it may return.
    bool walk(Edge first, unsigned depth) {
        if (const Mark* mark = marks_.find(first.to); mark != nullptr && mark->walk != 0) return returns_[mark->walk];
        const u32 number = returns_.size();
        returns_.push_back(true); // as far as recursive calls can tell
        bool returns = false;
        for (std::vector<Edge> work{first}; !work.empty();) {
            const Edge step = work.back();
            work.pop_back();
            const Op* op = code_.at(step.to);
            Mark* mark = marks_.find(step.to);
            if (op == nullptr || mark->walk != 0) {
                returns |= op == nullptr || (mark->walk != number && returns_[mark->walk]);
                continue;
            }
            mark->walk = number;
            mark->from = step.from;
            cover(*op);
            returns |= follow(*op, work, depth);
        }
        return returns_[number] = returns;
    }

    void cover(const Op& op) {
        for (Address address = op.address; address != op.next(); ++address) {
            if (Mark* mark = marks_.find(address)) mark->covered = true;
        }
        for (const Reference& reference : op.references()) {
            referenced_.insert(reference.to);
            if (reference.kind == Reference::Kind::pointer) pointers_.push_back(reference.to);
        }
    }

    // Returns whether the routine may end here.
    bool follow(const Op& op, std::vector<Edge>& work, unsigned depth) {
        if (op.flow == Flow::ret) return true;
        if (op.flow == Flow::stop) return op.kind == Kind::int_;
        if (op.flow == Flow::jump && !op.target) {
            indirect_jumps_.push_back(&op);
            return !calls_import_without_return(op);
        }
        if (op.flow == Flow::call && !comes_back(op, depth)) {
            survey_.dead_ends.insert(op.address);
            return false;
        }
        if (op.flow == Flow::jump) jumps_.push_back(&op);
        if (op.flow != Flow::call && op.target) work.push_back({*op.target, op.address});
        if (Mark* mark = op.flow == Flow::branch && op.target ? marks_.find(*op.target) : nullptr) {
            mark->branched_to = true;
            survey_.branch_targets.push_back(*op.target);
        }
        if (op.flow == Flow::jump) return false;
        work.push_back({op.next(), op.address});
        // A call that is not known to be a dead end may still be one.
        const Op* after = op.flow == Flow::call || op.is_padding ? nullptr : code_.past_padding(op.next());
        if (after != nullptr) marks_.find(after->address)->run_into = true;
        return false;
    }

    void read_table(const Op& jump) {
        if (jump.reference_count == 1 && code_.import_through(jump.held[0].to) != nullptr) return;
        std::deque<Operation> before;
        std::vector<const Operation*> path;
        for (Address at = jump.address; at != 0 && path.size() < longest_path; at = marks_.find(at)->from)
            path.push_back(&before.emplace_back(*decode(image_.bytes_at(at), at)));

        const TargetSample first = sample_target(image_, path, 0);
        if (first.index == IndexKind::none) return;
        std::vector<Address> targets;
        walk_table(image_, path, first, [&](const TargetSample& sample) {
            if (!sample.target || code_.at(*sample.target) == nullptr) return false;
            if (first.index != IndexKind::compared && !continues_table(jump, sample, targets.empty())) return false;
            targets.push_back(*sample.target);
            waiting_.push_back({*sample.target, jump.address});
            marks_.find(*sample.target)->branched_to = true;
            return true;
        });
        if (!targets.empty()) survey_.tables[jump.address] = std::move(targets);
    }

    bool continues_table(const Op& jump, const TargetSample& sample, bool is_first) {
        if (!sample.slot) return sample.index == IndexKind::masked;
        return is_within_reach(jump.address, *sample.target) && (is_first || !referenced_.contains(*sample.slot));
    }

    bool is_code_pointer(Address slot) const {
        const auto target = code_.pointer_at(slot);
        return target && image_.in_code_section(*target);
    }

    // How many bytes of padding or of a jump table begin here.
    u32 filler_at(Address address) {
        const u8 byte = image_.bytes_at(address)[0];
        if (is_code_pointer(address) && (is_code_pointer(address + 4) || is_code_pointer(address - 4))) return 4;
        if (byte == 0 || byte == 0xcc) return 1;
        const Op* op = code_.at(address);
        return op == nullptr ? 1 : op->is_padding ? op->length : 0;
    }

    void sweep(const Section& section) {
        for (u32 offset = 0; offset < section.size;) {
            const Address address = section.address + offset;
            const u32 skipped =
                marks_.find(address)->covered || image_.bytes_at(address).empty() ? 1 : filler_at(address);
            offset += std::max(skipped, 1U);
            if (skipped != 0) continue;
            add_entry(address);
            finish_walks();
        }
    }

    bool is_inner(Address address) {
        const Mark& mark = *marks_.find(address);
        return mark.run_into || mark.branched_to;
    }

    // The sweep may come to a part of a routine before it comes to the entry.
    void drop_inner_entries() {
        std::erase_if(survey_.entries,
                      [&](Address entry) { return is_inner(entry) && !survey_.called.contains(entry); });
    }

    void add_pointer_targets() {
        for (const Address slot : image_.relocations) {
            if (const auto target = code_.pointer_at(slot)) pointers_.push_back(*target);
        }
        for (const Address target : pointers_) {
            const Mark* mark = marks_.find(target);
            if (mark != nullptr && mark->walk != 0 && !is_inner(target)) survey_.entries.insert(target);
        }
    }

    bool passes_only_filler(const Op& jump) {
        Address address = jump.next();
        while (address < *jump.target && !image_.bytes_at(address).empty() && !is_code_pointer(address) &&
               filler_at(address) != 0)
            address += filler_at(address);
        return address == *jump.target;
    }

    // A jump is a tail call if it passes over another routine's entry, or over nothing but padding.
    // But a piece that jumps back into the middle of the routine is a part of it, wherever it was linked.
    void add_tail_targets() {
        std::vector<Address> entries(survey_.entries.begin(), survey_.entries.end());
        std::ranges::sort(entries);
        const auto span_of = [&](Address address) {
            return std::ranges::upper_bound(entries, address) - entries.begin();
        };
        std::set<std::pair<long, long>> crossings, into_the_middle;
        for (const Op* jump : jumps_) {
            const std::pair spans(span_of(jump->address), span_of(*jump->target));
            if (spans.first == spans.second) continue;
            crossings.insert(spans);
            if (!survey_.entries.contains(*jump->target)) into_the_middle.insert(spans);
        }
        for (const Op* jump : jumps_) {
            const Op* target = code_.at(*jump->target);
            if (target == nullptr || is_inner(target->address) || survey_.called.contains(target->address)) continue;
            const std::pair back(span_of(target->address), span_of(jump->address));
            if (into_the_middle.contains(back)) {
                survey_.entries.erase(target->address);
            } else if (back.first == back.second ? passes_only_filler(*jump) : !crossings.contains(back)) {
                survey_.entries.insert(target->address);
            }
        }
    }

    Code& code_;
    const Image& image_;
    Survey survey_;
    PerCodeByte<Mark> marks_;
    std::vector<bool> returns_{false}; // by walk
    std::vector<Edge> waiting_;
    std::vector<const Op*> indirect_jumps_, jumps_;
    std::unordered_set<Address> referenced_;
    std::vector<Address> pointers_;
};

} // namespace

Survey survey(Code& code) { return Surveyor(code).run(); }

} // namespace podlift::lifter::match
