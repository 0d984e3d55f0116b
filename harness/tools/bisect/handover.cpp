#include "harness/tools/bisect/handover.hpp"
#include "lifter/isa/flag_effect.hpp"

#include <algorithm>
#include <utility>

namespace podlift::harness {
namespace {

class StopAtMark final : public Observer {
public:
    StopAtMark(LiftedEngine& port, u64 mark) : port_(port), marks_to_pass_(mark - 1) {}

    std::optional<Cpu> state;

private:
    bool before(Address, const Paused& port) override {
        if (marks_to_pass_ == 0) {
            state = port.cpu();
            return false;
        }
        port_.pass_over(std::exchange(marks_to_pass_, 0) - 1);
        return true;
    }

    LiftedEngine& port_;
    u64 marks_to_pass_;
};

} // namespace

HandoverJudge::HandoverJudge(const BisectedSides& sides, const Case& failing, std::size_t call,
                             const std::optional<Result>& ending)
    : sides_(sides), failing_(failing) {
    failing_.next_calls.resize(call);
    expected_ = ending ? *ending : sides_.oracle.run(failing_, sides_.budget);
    undefined_ = sides_.oracle.path().undefined;
    expected_changes_ = defined_changes();

    // A harmless difference may lead the long way round, but a harmful one must not use up the whole budget.
    constexpr u64 detour = 10'000;
    const Path& path = sides.oracle.path();
    budget_to_finish_ = path.has_repeated ? sides.budget : std::min(sides.budget, 2 * path.steps + detour);
}

std::optional<Handover> HandoverJudge::last_sound_from(u64 mark) {
    std::optional<Handover> sound = if_sound(mark);
    if (!sound) return std::nullopt;
    const auto advance = [&](u64 distance) {
        std::optional<Handover> later = if_sound(sound->mark + distance);
        if (!later) return false;
        sound = std::move(later);
        return true;
    };
    u64 distance = 1;
    while (advance(distance)) distance *= 2;
    for (u64 to_lost = distance; to_lost > 1; to_lost /= 2) advance(to_lost / 2);
    return sound;
}

std::optional<Handover> HandoverJudge::if_sound(u64 mark) {
    if (mark > budget_to_finish_) return std::nullopt;
    std::optional<Handover> handover = run_port_to(mark);
    if (!handover || !ends_rightly(*handover)) return std::nullopt;

    // The port's next condition may go by the operands, so the oracle must also do well with their flags.
    const Cpu& cpu = handover->state.cpu;
    const std::optional<ImpliedFlags>& read = sides_.marks.flags.operands_beside_flags(cpu.eip);
    if (!read) return handover;
    Handover by_operands = *handover;
    const u32 tested = flag_effect(decode_at(sides_.port.memory(), cpu.eip).value()).reads;
    by_operands.state.cpu.flags =
        Flags::unpack((cpu.flags.pack() & ~tested) | (read->of(cpu, sides_.port.memory()).pack() & tested));
    return by_operands.state.cpu.flags == cpu.flags || ends_rightly(by_operands) ? handover : std::nullopt;
}

bool HandoverJudge::ends_rightly(const Handover& handover) {
    Result result = sides_.oracle.run(handover.state, budget_to_finish_);
    result.calls.insert(result.calls.begin(), handover.calls_so_far.begin(), handover.calls_so_far.end());
    // Both runs have used the same memory, so that is compared by its changes.
    const Space& memory = sides_.oracle.engine().memory();
    if (!find_differences({expected_, memory}, {result, memory}, undefined_, sides_.popped, 1).empty()) return false;
    // The fast x87 model relies on the depth of the stack, even in a call that faults and so is not compared in that.
    if (sides_.popped == PoppedRegisters::ignored && result.cpu.fpu.occupied != expected_.cpu.fpu.occupied)
        return false;
    return defined_changes() == expected_changes_;
}

std::optional<Handover> HandoverJudge::run_port_to(u64 mark) {
    const std::size_t last_call = failing_.next_calls.size();
    for (std::size_t call = 0; call < last_call; ++call) sides_.port.run_call(failing_, call, sides_.budget);
    sides_.port.load(failing_, last_call);
    StopAtMark stop(sides_.port, mark);
    Result result = sides_.port.execute(sides_.marks_allowed(), &stop);
    if (!stop.state) return std::nullopt;

    Handover handover{mark, failing_, std::move(result.calls)};
    handover.state.cpu = *stop.state;
    sides_.marks.flags.complete(handover.state.cpu, sides_.port.memory());
    handover.state.next_calls.clear();
    for (Patch& patch : sides_.port.memory().changes(failing_))
        handover.state.memory.patches.push_back(std::move(patch));
    return handover;
}

// What the oracle's last run has changed, without the undefined flags that pushf has stored.
std::vector<Patch> HandoverJudge::defined_changes() {
    Space& memory = sides_.oracle.engine().memory();
    for (const auto& [address, pushed] : undefined_.memory) {
        if (memory.can_read(address, 1) && pushed.is_still_there(*memory.host(address)))
            memory.apply({address, {pushed.defined_value}});
    }
    return memory.changes(failing_);
}

} // namespace podlift::harness
