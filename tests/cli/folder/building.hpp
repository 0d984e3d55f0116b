#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

inline ::testing::AssertionResult succeeds(const Ran& ran) {
    if (ran.status == 0) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "status " << ran.status << "\n" << ran.output;
}

// Builds a CMake project into the folder `out`. Unless long tests are wanted, it does so in the quickest way.
inline ::testing::AssertionResult builds(const Workspace& here, const std::string& project, const Words& options = {}) {
    Words configure{"cmake", "-S", project, "-B", "out", "-G", "Ninja"};
    configure.insert(configure.end(), options.begin(), options.end());
    if (!wants_long_tests()) {
        configure.insert(configure.end(),
                         {"-DCMAKE_BUILD_TYPE=None", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"});
    }
    if (auto configured = succeeds(here.run(configure)); !configured) return configured;
    const Ran built = here.run({"cmake", "--build", "out", "--parallel", "2"});
    if (built.output.find("warning") != std::string::npos) return ::testing::AssertionFailure() << built.output;
    return succeeds(built);
}

} // namespace podlift::testing
