#include "harness/tools/depends/x87_trace.hpp"

#include <algorithm>

#include "harness/cases/random.hpp"

namespace podlift::harness {
namespace {

using lifter::Kind;

bool shows_state(const lifter::Operation& instruction) {
    const Kind name = instruction.kind;
    return name == Kind::fnstcw || name == Kind::fnstsw || name == Kind::fnstenv || name == Kind::fnsave;
}

} // namespace

X87Trace::Interest X87Trace::interest_in(const Footprint& footprint) {
    return footprint.uses_fpu && footprint.instruction->is_x87() ? Interest::accesses : Interest::none;
}

void X87Trace::on_event(const Event& event, const Paused& engine) {
    u64& digest = results_.emplace_back(Digested{event.address, shows_state(*event.footprint->instruction)}).digest;
    if (event.has_faulted) return;
    const Cpu after = engine.cpu();
    const auto add = [&](u64 value) { digest = scramble(digest + value + golden_gamma); };
    for (unsigned i = 0; i < 8; ++i) {
        if (!after.fpu.is_empty(i)) {
            add(after.fpu.st(i).significand);
            add(after.fpu.st(i).sign_exponent);
        }
    }
    add(event.footprint->is(Kind::fnstsw) ? after.fpu.status : 0);
    for (const MemoryAccess& access : event.accesses) {
        if (!access.written || !memory().can_read(access.address, access.size)) continue;
        for (u32 i = 0; i < access.size; ++i) add(*memory().host(access.address + i));
    }
}

std::optional<Address> X87Trace::first_difference(const X87Trace& other) const {
    std::optional<Address> first_shown;
    for (std::size_t i = 0; i < std::min(results_.size(), other.results_.size()); ++i) {
        const Digested &own = results_[i], &others = other.results_[i];
        if (own.address != others.address) break;
        if (own.digest == others.digest) continue;
        if (!own.shows_state) return own.address;
        if (!first_shown) first_shown = own.address;
    }
    return first_shown;
}

} // namespace podlift::harness
