#include "harness/tools/bisect/strides.hpp"

namespace podlift::harness {
namespace {

// Compares the whole of both states after each stride of one call.
class Strider final : public Observer {
public:
    Strider(const Environment& environment, Oracle& oracle, LiftedEngine& port, Marks& marks, Stepper& stepper,
            PoppedRegisters popped)
        : environment_(environment), oracle_(oracle), port_(port), marks_(marks), popped_(popped), stepper_(stepper) {}

    // False unless the call returns alike on both sides.
    bool run() {
        const Result result = port_.execute(~u64{0}, this);
        if (!result.outcome.returned()) return false;
        stepper_.run_until([](Address) { return false; });
        return is_alike(result, 0);
    }

    u64 alike_strides = 0;

private:
    bool before(Address address, const Paused& port) override {
        if (strides_ > 0) {
            stride(stepper_, marks_, [this](Address each) {
                has_run_stub_ |= !marks_.contains(each) && environment_.stubs.contains(each);
            });
        } else if (!marks_.contains(stepper_.state().cpu.eip)) {
            stepper_.run_until([this](Address each) { return marks_.contains(each); });
        }
        if (stepper_.has_ended() || stepper_.state().cpu.eip != address) return false;
        // What a stub was given is compared only at the end, so a difference can live on there unseen.
        Result state{.cpu = port.cpu()};
        const u32 meaningless = marks_.flags.complete(state.cpu, port_.memory());
        if (!has_run_stub_ && is_alike(state, meaningless)) alike_strides = strides_;
        ++strides_;
        port_.pass_over(stride_length - 1);
        return true;
    }

    bool is_alike(const Result& port, u32 meaningless_flags) const {
        Undefined open = oracle_.path().undefined;
        open.flags |= meaningless_flags;
        return find_differences({stepper_.state(), oracle_.engine().memory()}, {port, port_.memory()}, open, popped_, 1)
            .empty();
    }

    const Environment& environment_;
    Oracle& oracle_;
    LiftedEngine& port_;
    Marks& marks_;
    PoppedRegisters popped_;
    Stepper& stepper_;
    u64 strides_ = 0;
    bool has_run_stub_ = false;
};

} // namespace

std::vector<u64> count_alike_strides(const Environment& environment, Oracle& oracle, LiftedEngine& traced, Marks& marks,
                                     const Case& failing, u64 budget, PoppedRegisters popped) {
    std::vector<u64> counts(failing.call_count());
    if (oracle.kind() == OracleKind::native) return counts; // stepping it is what takes the time
    for (std::size_t call = 0; call < counts.size(); ++call) {
        Stepper stepper(oracle.engine(), oracle.path(), failing, call, budget);
        traced.load(failing, call);
        Strider strider(environment, oracle, traced, marks, stepper, popped);
        const bool goes_on = strider.run();
        counts[call] = strider.alike_strides;
        if (!goes_on) break;
    }
    return counts;
}

} // namespace podlift::harness
