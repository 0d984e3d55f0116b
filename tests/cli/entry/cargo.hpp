#pragma once

#include <gtest/gtest.h>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

// The environment in which a crate's C++ builds soonest, unless long tests are wanted.
inline Words quick_cargo() { return wants_long_tests() ? Words{} : Words{"CXXFLAGS=-O0", "PODLIFT_UNITY_BUILD=1"}; }

inline ::testing::AssertionResult is_quiet_success(const Ran& ran) {
    if (ran.status == 0 && ran.output.find("warning") == std::string::npos) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "status " << ran.status << "\n" << ran.output.substr(0, 6000);
}

} // namespace podlift::testing
