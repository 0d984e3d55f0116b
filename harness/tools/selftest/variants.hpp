#pragma once

#include "harness/tools/selftest/forms.hpp"

namespace podlift::harness::selftest {

// The forms of one entry of the opcode map: an ordinary one, and those with high bytes, one register twice, esp, edge
// counts, lock, rep and unusual addresses. An alias that the encoder never picks has only the form that is given.
std::vector<Form> variants_of(const Form& entry);

} // namespace podlift::harness::selftest
