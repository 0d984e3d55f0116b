#include "runtime/machine.hpp"

#include <algorithm>
#include <utility>

namespace podlift {

struct Machine::PendingCall {
    PendingCall(const PendingCall*& innermost, Address return_to)
        : return_to(return_to), outer(innermost), depth(outer == nullptr ? 0 : outer->depth + 1), top(innermost) {
        top = this;
    }
    PendingCall(const PendingCall&) = delete;
    PendingCall& operator=(const PendingCall&) = delete;
    ~PendingCall() { top = outer; }

    Address return_to;
    const PendingCall* outer;
    unsigned depth;
    const PendingCall*& top;
};

namespace {

// A routine has dropped its return address and gone back to an earlier caller.
struct ReturnPastCaller {};

bool holds(Range range, Address address) { return address >= range.begin && address < range.end; }

} // namespace

Outcome Machine::run(Routine routine) {
    try {
        run_until(routine, memory.u32(cpu.esp));
        return {};
    } catch (const Outcome& outcome) {
        // The slot of an imported variable points there too.
        const bool is_import = outcome.reason == Reason::memory && holds(program_.imports, outcome.detail);
        return is_import ? Outcome{Reason::import, outcome.detail} : outcome;
    } catch (const x87::UnmaskedException& exception) {
        return {Reason::x87_exception, exception.flags};
    } catch (const x87::DepthExceeded&) {
        return {Reason::x87_depth};
    }
}

void Machine::run_until(Routine routine, Address return_to) {
    const PendingCall call(innermost_, return_to);
    if (call.depth > max_call_depth) stop(Reason::call_depth);
    try {
        do {
            if (routine == nullptr) routine = follow_eip();
            if (interceptor == nullptr || !interceptor->replace(routine, *this)) routine(*this);
            routine = std::exchange(tail_callee, nullptr);
        } while (routine != nullptr || cpu.eip != return_to);
    } catch (const ReturnPastCaller&) {
        if (cpu.eip != return_to) throw;
    }
}

Routine Machine::follow_eip() {
    const Address target = cpu.eip;
    const RoutineInfo* const end = program_.routines + program_.routine_count;
    const RoutineInfo* found =
        std::partition_point(program_.routines, end, [&](const RoutineInfo& info) { return info.address < target; });
    if (found != end && found->address == target && found->code != nullptr) return found->code;

    for (const PendingCall* call = innermost_; call != nullptr; call = call->outer) {
        if (call->return_to == target) throw ReturnPastCaller{};
    }
    if (!memory.tables().allows(target, 1, access::execute)) stop(Reason::memory, target);
    if (holds(program_.imports, target)) stop(Reason::import, target);
    cpu.eip = last_transfer;
    stop(Reason::unknown_target, target);
}

} // namespace podlift
