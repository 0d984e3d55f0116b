#pragma once

#include "tests/x87/forms.hpp"

namespace podlift::x87::test {

// How many representable numbers apart two values are, or a large number if that makes no sense.
unsigned steps_between(Float80 a, Float80 b);

// What the host's x87 makes of `before`. Only where docs/x87.md says that it cannot decide is `ours` copied in.
Situation judge(const Form& form, const Situation& before, const Situation& ours);

Situation on_reference(const Form& form, Situation situation);

} // namespace podlift::x87::test
