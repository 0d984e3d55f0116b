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

Result Engine::run_call(const Case& start, std::size_t call, u64 budget, Observer* observer) {
    load(start, call);
    if (observer != nullptr) observer->begin_call(start, call, memory_);
    Result result = execute(budget, observer);
    if (observer != nullptr) observer->end_call(result);
    return result;
}

Result Engine::run(const Case& start, u64 budget, Observer* observer) {
    return run_calls(start.call_count(), [&](std::size_t call) { return run_call(start, call, budget, observer); });
}

} // namespace podlift::harness
