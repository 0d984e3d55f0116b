#pragma once

#include "harness/cases/fixture.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

// Gives one of the recorded calls with a few of its registers or words changed. It leaves pointers and code as they
// are, so most such cases still return. Each depends only on the recording, the seed and the index.
Case varied_call(const lifter::Image& image, const Fixture& recording, u64 seed, u64 index);

} // namespace podlift::harness
