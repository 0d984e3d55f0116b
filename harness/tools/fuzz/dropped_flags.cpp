#include "harness/tools/fuzz/port_checks.hpp"

#include <fmt/format.h>

#include "harness/process/pool.hpp"
#include "harness/subject/port/port_flags.hpp"
#include "harness/subject/port/users_port.hpp"
#include "support/interrupt.hpp"

namespace podlift::harness {
namespace {

// These are masks of flags, by the address of the instruction that drops them.
using Dropped = std::map<Address, u32>;

// Together they turn every condition both ways.
constexpr u32 fillings[] = {0, ~0U, eflags::sf};

// It acts before the instruction, which in the original overwrites these flags, and so can change no sound port.
class Spoiler final : public Meddler {
public:
    void spoil(Dropped dropped) {
        dropped_ = std::move(dropped);
        quiet_->fill(true);
        for (const auto& [address, mask] : dropped_) (*quiet_)[address & 0xffff] = false;
    }

    u32 filling = 0;

private:
    const Quiet* before(Cpu& cpu) override {
        if (const auto found = dropped_.find(cpu.eip); found != dropped_.end())
            cpu.flags = Flags::unpack((cpu.flags.pack() & ~found->second) | (filling & found->second));
        return quiet_.get();
    }

    Dropped dropped_;
    std::unique_ptr<Quiet> quiet_ = std::make_unique<Quiet>();
};

// Gives an instruction whose dropped flags change the case's result.
std::optional<Address> find_cause(Rerun& rerun, Spoiler& spoiler, const Dropped& dropped, const Case& start) {
    const auto differs = [&] { return rerun.compare(start).kind == Finding::Kind::differed; };
    for (const u32 filling : fillings) {
        spoiler.filling = filling;
        if (!differs()) continue;
        // Instructions are left alone one by one, until the case no longer differs.
        for (Dropped rest = dropped; !rest.empty();) {
            const Address address = rest.extract(rest.begin()).key();
            spoiler.spoil(rest);
            if (!differs()) return address;
        }
        spoiler.spoil(dropped);
        break;
    }
    return std::nullopt;
}

std::optional<Address> find_in(const Subject& subject, const CaseRange& range, const BuiltPort& traced,
                               const Dropped& dropped, unsigned jobs) {
    Turns turns(range.count);
    const auto work = [&](unsigned) -> std::pair<u64, std::optional<Address>> {
        Spoiler spoiler;
        spoiler.spoil(dropped);
        Rerun rerun(subject, range, traced);
        rerun.port.meddler = &spoiler;
        while (const auto index = turns.take()) {
            if (const auto found = find_cause(rerun, spoiler, dropped, rerun.source.make(*index))) {
                turns.end_at(*index);
                return {*index, found};
            }
        }
        return {range.count, std::nullopt};
    };
    const auto tick = [&] {
        if (is_interrupted()) turns.stop();
    };
    return std::ranges::min(in_workers(turns.workers(jobs), work, tick)).second;
}

} // namespace

void check_dropped_flags(const Subject& subject, const TestedPort& port, std::span<const CaseRange> cases,
                         RoutineReport& report) {
    const PortFlags flags(subject.flag_uses(), port.index());
    Dropped dropped;
    for (const Address address : report.tally.reached) {
        const lifter::Site* const site = subject.program().find(address);
        const u32 mask = site == nullptr || !port.index().marks(address) ? 0 : flags.dropped_at(*site);
        if (mask != 0) dropped[address] = mask;
    }
    if (dropped.empty()) return;

    const BuiltPort traced = port.build(PortBuild::traced, report.tally.reached);
    for (const CaseRange& range : cases) {
        const std::optional<Address> address = find_in(subject, range, traced, dropped, port.jobs());
        if (!address) continue;
        const SourceLine& line = *port.index().find(*address, range.routine->start);
        report.verdict = Verdict::inconclusive;
        report.reasons.push_back(fmt::format(
            "an edit reads flags that this statement does not compute, so the cases agree only by luck:\n{}:{}: {}\n"
            "Write it with `flags`, as in `eax = add(flags, eax, 1);` or `cmp(flags, eax, 1);`, or test the operands",
            port.users().path_of(line.file), line.number, line.text));
        return;
    }
}

} // namespace podlift::harness
