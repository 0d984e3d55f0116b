#include "runtime/machine.hpp"

#include <algorithm>
#include <utility>

#include "runtime/float_modes.hpp"
#include "runtime/host_stack.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift {

// A call that has not returned. Its caller waits in a frame of the host's stack.
//
// If the guest makes a pending call again, from the same place and with the same esp, it has overwritten the first
// return address. It has usually abandoned that address, and the host's frames since then must not pile up. It may
// also have moved it to a stack of its own, so the frames are dropped only when there are many.
struct Machine::PendingCall {
    static constexpr std::size_t most_overwritten = 1000;

    // Thrown to drop the frames. The caller that first made the call then waits for the new callee.
    struct Repeated {
        const PendingCall* call;
        Routine callee;
    };

    PendingCall(const PendingCall*& innermost, Address slot, Address return_to, Routine callee)
        : slot(slot),
          return_to(return_to),
          depth(innermost == nullptr ? 0 : innermost->depth + 1),
          outer(innermost),
          enclosing(innermost),
          top(innermost) {
        while (enclosing != nullptr && enclosing->slot < slot) enclosing = enclosing->enclosing;
        if (enclosing != nullptr && enclosing->slot == slot) {
            sibling = enclosing->is_repeat ? enclosing->sibling : enclosing;
            enclosing = enclosing->enclosing;
        }
        const PendingCall* first = sibling;
        while (first != nullptr && first->return_to != return_to) first = first->sibling;
        is_repeat = first != nullptr;
        if (is_repeat && depth - first->depth > most_overwritten) throw Repeated{first, callee};
        top = this;
    }
    PendingCall(const PendingCall&) = delete;
    PendingCall& operator=(const PendingCall&) = delete;
    ~PendingCall() { top = outer; }

    Address slot; // where the return address is on the guest's stack
    Address return_to;
    std::size_t depth;
    bool is_repeat = false;
    const PendingCall* outer;
    const PendingCall* enclosing;         // the nearest outer call whose slot is higher
    const PendingCall* sibling = nullptr; // the nearest call within that one that has this slot and is no repeat
    const PendingCall*& top;
};

namespace {

// A routine has dropped its return address and gone back to an earlier caller.
struct ReturnPastCaller {};

bool holds(Range range, Address address) { return address >= range.begin && address < range.end; }

} // namespace

Outcome Machine::run(Routine routine) {
    // An interceptor may start a run within a run. The guest cannot return past that host code.
    struct OuterCalls {
        const PendingCall*& innermost;
        const PendingCall* hidden = std::exchange(innermost, nullptr);
        ~OuterCalls() { innermost = hidden; }
    };
    const OuterCalls outer_calls{innermost_};
    const StandardFloatModes modes;
    Outcome outcome;
    const bool has_run = host_stack_.run([&] { outcome = run_to_outcome(routine); });
    return has_run ? outcome : Outcome{Reason::call_depth};
}

Outcome Machine::run_to_outcome(Routine routine) {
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

[[gnu::always_inline]] inline bool Machine::follow_until(Routine routine, Address return_to) {
    if (!host_stack_.has_room()) return run_on_more_stack(routine, return_to);
    const PendingCall call(innermost_, cpu.esp, return_to, routine);
    while (true) {
        try {
            do {
                if (routine == nullptr) routine = follow_eip();
                if (routine == nullptr) return false;
                if (!is_watched() || !is_intercepted(routine)) routine(*this);
                routine = std::exchange(tail_callee, nullptr);
            } while (routine != nullptr || cpu.eip != return_to);
            return true;
        } catch (const ReturnPastCaller&) {
            return cpu.eip == return_to;
        } catch (const PendingCall::Repeated& repeated) {
            if (repeated.call != &call) throw;
            routine = repeated.callee;
        }
    }
}

void Machine::run_until(Routine routine, Address return_to) {
    // A call of its own return address is still that of the innermost caller.
    if (!follow_until(routine, return_to) && cpu.eip != return_to) throw ReturnPastCaller{};
}

void Machine::finish_leaf(Address return_to) { run_until(std::exchange(tail_callee, nullptr), return_to); }

bool Machine::try_run_until(Routine routine, Address return_to) { return follow_until(routine, return_to); }

bool Machine::run_on_more_stack(Routine routine, Address return_to) {
    bool has_returned = false;
    if (!host_stack_.run([&] { has_returned = try_run_until(routine, return_to); })) stop(Reason::call_depth);
    return has_returned;
}

u32 Machine::access_port(Routine import, u16 port, u32 size, u32 value) {
    for (const GeneralRegister& each : general_registers) cpu.*each.member = 0;
    cpu.eax = value;
    cpu.ecx = size;
    cpu.edx = port;
    cpu.esp = thread_cell::port_stack;
    memory.u32(cpu.esp) = way_out;
    const Outcome outcome = run_to_outcome(import);
    // The caller will put its own address into eip, so the import's goes into the outcome.
    if (!outcome.returned()) stop(outcome.reason, outcome.reason == Reason::import ? cpu.eip : outcome.detail);
    return cpu.eax;
}

bool Machine::is_intercepted(Routine routine) {
    if (interceptor != nullptr) {
        const bool is_replaced = interceptor->replace(routine, *this);
        set_standard_float_modes();
        if (is_replaced) return true;
    }
    return replacements_ != nullptr && run_replacement(routine);
}

const RoutineInfo* Machine::routine_at(Address address) const {
    const RoutineInfo* const end = program_.routines + program_.routine_count;
    const RoutineInfo* found =
        std::partition_point(program_.routines, end, [&](const RoutineInfo& info) { return info.address < address; });
    return found != end && found->address == address ? found : nullptr;
}

const char* Machine::name_at(Address address) const {
    const RoutineInfo* const found = routine_at(address);
    return found == nullptr ? nullptr : found->name;
}

Routine Machine::follow_eip() {
    const Address target = cpu.eip;
    if (const RoutineInfo* found = routine_at(target)) {
        if (found->code != nullptr) return found->code;
        if (has_replacement(target)) return enter_replacement;
    }

    for (const PendingCall* call = innermost_; call != nullptr; call = call->outer) {
        if (call->return_to == target) return nullptr;
    }
    if (!memory.tables().allows(target, 1, access::execute)) stop(Reason::memory, target);
    if (holds(program_.imports, target)) stop(Reason::import, target);
    cpu.eip = last_transfer;
    stop(Reason::unknown_target, target);
}

} // namespace podlift
