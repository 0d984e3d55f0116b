#include "harness/tools/bisect/strides.hpp"

namespace podlift::harness {
namespace {

// Compares the whole of both states after each stride of one call.
class Strider final : public Observer {
public:
    Strider(const BisectedSides& sides, Stepper& stepper) : sides_(sides), stepper_(stepper) {}

    // False unless the call returns alike on both sides.
    bool run() {
        const Result result = sides_.port.execute(sides_.marks_allowed(), this);
        if (!result.outcome.returned()) return false;
        stepper_.run_until([](Address) { return false; });
        return is_alike(result, 0);
    }

    u64 alike_strides = 0;

private:
    bool before(Address address, const Paused& port) override {
        if (strides_ > 0) {
            stride(stepper_, sides_.marks, [this](Address each) {
                has_run_stub_ |= !sides_.marks.contains(each) && sides_.environment.stubs.contains(each);
            });
        } else if (!sides_.marks.contains(stepper_.state().cpu.eip)) {
            stepper_.run_until([this](Address each) { return sides_.marks.contains(each); });
        }
        if (stepper_.has_ended() || stepper_.state().cpu.eip != address) return false;
        // What a stub was given is compared only at the end, so a difference can live on there unseen.
        Result state{.cpu = port.cpu()};
        const u32 meaningless = sides_.marks.flags.complete(state.cpu, sides_.port.memory());
        if (!has_run_stub_ && is_alike(state, meaningless)) alike_strides = strides_;
        ++strides_;
        sides_.port.pass_over(stride_length - 1);
        return true;
    }

    bool is_alike(const Result& port, u32 meaningless_flags) const {
        Undefined open = sides_.oracle.path().undefined;
        open.flags |= meaningless_flags;
        const Side expected{stepper_.state(), sides_.oracle.engine().memory()};
        return find_differences(expected, {port, sides_.port.memory()}, open, sides_.popped, 1).empty();
    }

    const BisectedSides& sides_;
    Stepper& stepper_;
    u64 strides_ = 0;
    bool has_run_stub_ = false;
};

} // namespace

std::vector<u64> count_alike_strides(const BisectedSides& sides, const Case& failing) {
    std::vector<u64> counts(failing.call_count());
    if (sides.oracle.kind() == OracleKind::native) return counts; // stepping it is what takes the time
    for (std::size_t call = 0; call < counts.size(); ++call) {
        Stepper stepper(sides.oracle.engine(), sides.oracle.path(), failing, call, sides.budget);
        sides.port.load(failing, call);
        Strider strider(sides, stepper);
        const bool goes_on = strider.run();
        counts[call] = strider.alike_strides;
        if (!goes_on) break;
    }
    return counts;
}

} // namespace podlift::harness
