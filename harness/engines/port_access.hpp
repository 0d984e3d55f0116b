#pragma once

#include "harness/engines/environment.hpp"

namespace podlift::harness {

// Carries out cli, sti, in, out, ins or outs for an oracle, as a port does in Machine::access_port.
Interception run_with_io_privilege(const Environment& environment, const lifter::Operation& instruction, Cpu& cpu,
                                   Space& memory, std::vector<RecordedCall>& calls);

} // namespace podlift::harness
