#include "runtime/outcome.hpp"

#include <cstdio>
#include <exception>

namespace podlift {
namespace {

// A host that uses a checked accessor outside a run gets this exception, so it must explain itself if it is not caught.
class Stopped : public Outcome, public std::exception {
public:
    explicit Stopped(Outcome outcome) : Outcome(outcome) {
        std::snprintf(text_, sizeof text_, "podlift: %s at 0x%x", name_of(reason), detail);
    }

    const char* what() const noexcept override { return text_; }

private:
    char text_[80]{};
};

} // namespace

void stop(Reason reason, u32 detail) { throw Stopped({reason, detail}); }

const char* name_of(Reason reason) {
    switch (reason) {
    case Reason::returned: return "returned";
    case Reason::memory: return "memory access";
    case Reason::divide: return "divide error";
    case Reason::invalid_opcode: return "invalid opcode";
    case Reason::protection: return "general protection";
    case Reason::breakpoint: return "breakpoint";
    case Reason::overflow: return "overflow";
    case Reason::bound: return "bound range";
    case Reason::import: return "import";
    case Reason::system_call: return "system call";
    case Reason::system_state: return "system state";
    case Reason::segment: return "segment load";
    case Reason::single_step: return "trap flag";
    case Reason::x87_exception: return "unmasked x87 exception";
    case Reason::unsupported: return "unsupported instruction";
    case Reason::unknown_target: return "unknown target";
    case Reason::code_write: return "store into lifted code";
    case Reason::call_depth: return "calls nested too deeply";
    case Reason::x87_depth: return "x87 stack beyond its declared depth";
    case Reason::unknown_variant: return "patched to an unknown instruction";
    case Reason::budget: return "step budget";
    case Reason::crash: return "crash";
    }
    return "unknown";
}

const char* name_of(OutcomeKind kind) {
    constexpr const char* names[] = {"returned", "fault", "trap", "budget", "crash"};
    return names[static_cast<int>(kind)];
}

} // namespace podlift
