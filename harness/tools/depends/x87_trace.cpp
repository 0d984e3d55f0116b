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

bool X87Trace::before(Address address, const Paused& engine) {
    const std::optional<lifter::Operation>& instruction = instructions_.find_or_make(address, [&] {
        auto decoded = decode_at(memory_, address);
        return decoded && decoded->is_x87() ? decoded : std::nullopt;
    });
    if (pending_ == nullptr && !instruction) return true;
    const Cpu cpu = engine.cpu();
    if (pending_ != nullptr) finish_step(cpu);
    pending_ = instruction ? &*instruction : nullptr;
    if (!instruction) return true;
    accesses_ = memory_accesses(*instruction, cpu);
    steps_.push_back({address, shows_state(*instruction)}); // it keeps no digest if it ends the run
    return true;
}

void X87Trace::finish_step(const Cpu& after) {
    u64& digest = steps_.back().digest;
    const auto add = [&](u64 value) { digest = scramble(digest + value + golden_gamma); };
    for (unsigned i = 0; i < 8; ++i) {
        if (!after.fpu.is_empty(i)) {
            add(after.fpu.st(i).significand);
            add(after.fpu.st(i).sign_exponent);
        }
    }
    add(pending_->kind == Kind::fnstsw ? after.fpu.status : 0);
    for (const MemoryAccess& access : accesses_) {
        if (!access.written || !memory_.can_read(access.address, access.size)) continue;
        for (u32 i = 0; i < access.size; ++i) add(*memory_.host(access.address + i));
    }
}

std::optional<Address> X87Trace::first_difference(const X87Trace& other) const {
    std::optional<Address> first_shown;
    for (std::size_t i = 0; i < std::min(steps_.size(), other.steps_.size()); ++i) {
        const Step &own = steps_[i], &others = other.steps_[i];
        if (own.address != others.address) break;
        if (own.digest == others.digest) continue;
        if (!own.shows_state) return own.address;
        if (!first_shown) first_shown = own.address;
    }
    return first_shown;
}

} // namespace podlift::harness
