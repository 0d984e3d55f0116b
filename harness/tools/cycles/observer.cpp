#include "harness/tools/cycles/observer.hpp"

#include <algorithm>
#include <cstring>

#include "harness/tools/cycles/timings.hpp"

namespace podlift::harness::cycles {

CountedCase CycleObserver::count(Engine& engine, const Case& start, u64 budget) {
    CountedCase counted;
    for (std::size_t call = 0; call <= start.next_calls.size() && counted.result.outcome.returned(); ++call) {
        engine.load(start, call);
        counted.result = engine.execute(budget, this);
        counted.profile.merge(finish(counted.result));
    }
    return counted;
}

bool CycleObserver::before(Address address, const Paused& engine) {
    if (stubs_.contains(address)) return true;
    if (running_ != nullptr && running_->is_repeated) {
        Cpu after;
        engine.read_integers(after);
        feed_running(address, &after);
    } else if (running_ != nullptr) {
        feed_running(address, nullptr);
    }
    const Code& code = code_at(address);
    running_ = code.instruction ? &code : nullptr;
    if (code.needs_control_word) {
        before_ = engine.cpu();
    } else if (code.touches_memory) {
        engine.read_integers(before_);
    }
    return true;
}

Profile CycleObserver::finish(const Result& result) {
    const bool has_state = result.outcome.reason != Reason::crash;
    if (running_ != nullptr && has_state && result.cpu.eip != running_->instruction->address) {
        feed_running(result.cpu.eip, &result.cpu);
    }
    running_ = nullptr;
    return pipeline_.finish();
}

const CycleObserver::Code& CycleObserver::code_at(Address address) {
    Code& code = code_.find_or_make(address, [&] { return decode(address); });
    if (!code.instruction ||
        std::memcmp(code.instruction->bytes().data(), memory_.host(address), code.instruction->length) != 0) {
        code = decode(address);
        if (code.instruction) pipeline_.replace(*code.instruction);
    }
    return code;
}

CycleObserver::Code CycleObserver::decode(Address address) const {
    Code code{decode_at(memory_, address)};
    if (!code.instruction) return code;
    const lifter::Operation& instruction = *code.instruction;
    code.touches_memory = std::ranges::any_of(instruction.operands, &lifter::Operand::is_accessed);
    code.is_repeated = instruction.is_repeated();
    const X87Timing* x87 = instruction.is_x87() ? x87_timing(instruction) : nullptr;
    code.needs_control_word = x87 != nullptr && x87->role == X87Role::divide;
    return code;
}

void CycleObserver::feed_running(Address next, const Cpu* after) {
    const lifter::Operation& instruction = *running_->instruction;
    std::vector<MemoryAccess> accesses;
    if (running_->touches_memory) accesses = memory_accesses(instruction, before_, after);
    u32 repeats = running_->is_repeated ? before_.ecx - after->ecx : 0;
    if (instruction.address_width == 16) repeats &= 0xffff;
    pipeline_.feed({instruction, accesses, next, repeats, before_.fpu.control});
}

} // namespace podlift::harness::cycles
