#include <algorithm>
#include <cstring>

#include "harness/inputs/automatic/callbacks.hpp"
#include "harness/inputs/automatic/tracer.hpp"
#include "lifter/flow/patches.hpp"

// The tracer's part that tells when made-up inputs choose a target or a patch. A real caller would never give such
// inputs, so the run must not become a case: the port would be lifted again with junk for a lesson.
namespace podlift::harness::automatic {

bool Tracer::is_made_up(const Taint& taint) const {
    return std::ranges::any_of(
        taint.terms(), [&](const Term& term) { return trace_.inputs[term.input].source != Input::Source::given; });
}

bool Tracer::is_foreseen(Address from, Address to) const {
    if (program_ == nullptr || to == return_address || is_callback(to)) return true;
    const lifter::Site* const site = program_->find(from);
    if (site == nullptr) return false;
    return site->targets.contains(to) || (site->flow == lifter::Flow::branch && to == site->instruction->next());
}

Taint Tracer::origin_of_code_address(Address address) const {
    const auto found = looked_up_.find(address);
    return found == looked_up_.end() ? Taint() : found->second;
}

// An index past the end of one table can fetch a sound address from the next.
void Tracer::note_code_address(Address slot, const Taint& taint) {
    if (!memory_.is_executable(slot)) return;
    const Address value = dword_or_zero(memory_, slot);
    if (memory_.is_executable(value) && is_code(value) && is_made_up(taint)) looked_up_[value] = taint;
}

// A pointer that starts at a fixed buffer holds no input, however far a made-up count lets it run.
bool Tracer::overruns_into_code(const TaintOperand& operand, Address address) const {
    if (program_ == nullptr || (operand.base.mask == 0 && operand.index.mask == 0)) return false;
    auto after = program_->sites.lower_bound(address + operand.size);
    if (after == program_->sites.begin()) return false;
    const lifter::Site& site = (--after)->second;
    if (!site.instruction || site.instruction->next() <= address) return false;
    if (site.patched_immediate && immediate_bytes(*site.instruction).contains(address)) return false;
    if (site.patched_displacement && displacement_bytes(*site.instruction).contains(address)) return false;
    return std::ranges::any_of(
        trace_.inputs, [](const Input& input) { return input.turns > 0 && input.source != Input::Source::given; });
}

void Tracer::note_departure(const TaintRule& rule) {
    const TaintOperand& operand = rule.operands.front();
    Taint origin;
    for (Address byte = address_; has_stored_into_code_ && byte != rule.next; ++byte) {
        if (!shadow_.is_untouched(byte)) origin = origin + shadow_.read(byte, 1);
    }
    if (operand.kind != TaintOperand::Kind::immediate) {
        origin = origin + read(operand) + origin_of_code_address(value_of(operand));
        // A table of offsets gives no address of code.
        if (rule.is_jump && trace_.steps - table_step_ < 4) origin = origin + table_index_.difference;
    }
    if (is_made_up(origin)) departure_ = origin;
}

} // namespace podlift::harness::automatic
