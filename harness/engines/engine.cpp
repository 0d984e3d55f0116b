#include "harness/engines/engine.hpp"

namespace podlift::harness {

void Engine::load(const Case& start, std::size_t call) {
    if (call == 0) {
        memory_.load(start);
        start_ = start.cpu;
    } else {
        const NextCall& next = start.next_calls.at(call - 1);
        for (const Patch& patch : next.patches) memory_.apply(patch);
        start_ = next.cpu;
        start_.eip = start.cpu.eip;
    }
    loaded();
}

Result Engine::run(const Case& start, u64 budget, Observer* observer) {
    for (std::size_t call = 0;; ++call) {
        load(start, call);
        Result result = execute(budget, observer);
        if (!result.outcome.returned() || call == start.next_calls.size()) return result;
    }
}

} // namespace podlift::harness
