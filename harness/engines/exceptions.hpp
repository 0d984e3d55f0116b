#pragma once

#include "harness/engines/environment.hpp"

// How an oracle hands a divide error to podlift's dispatcher, as a port does in Frame::raise_divide_error.
namespace podlift::harness {

// The innermost exception handler, if one is installed.
std::optional<Address> installed_handler(const Environment& environment, const Space& memory);

// If the run has ended in a divide error under a handler, this puts the dispatcher into eip, and is true.
bool deliver_exception(const Environment& environment, const Outcome& end, Cpu& cpu, Space& memory);

// How an oracle's run has really ended. An error that no handler has taken is the division's own fault again.
Outcome final_outcome(const Environment& environment, const Outcome& end, Cpu& cpu, const Space& memory);

// What the processor's exception with this number means on either oracle.
Reason reason_of_vector(u32 vector);

} // namespace podlift::harness
