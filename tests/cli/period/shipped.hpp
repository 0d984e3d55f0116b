#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/cli/folder/building.hpp"

namespace podlift::testing {

// Fuzzes under both oracles, and expects every routine to match.
inline void expect_matches(const Workspace& here, const std::string& binary, const Words& options = {}) {
    for (const char* oracle : {"unicorn", "native"}) {
        Words command{"fuzz", binary, "--oracle", oracle, "--no-fallback"};
        command.insert(command.end(), options.begin(), options.end());
        const Ran ran = here.podlift(command);
        EXPECT_EQ(ran.status, 0) << oracle << "\n" << ran.output;
    }
}

// Lifts the binary, and gives what a host program prints. That has `process`, and `show(routine, {arguments})`.
inline std::string shipped_output(const Workspace& here, const std::string& binary, const std::string& statements) {
    const Ran lifted = here.podlift({"lift", binary, "-o", "port"});
    EXPECT_EQ(lifted.status, 0) << lifted.output;
    here.write("port/main.cpp", R"(#include <cstdio>

#include "port.hpp"
#include "runtime/hand_port.h"
#include "runtime/process.hpp"

using namespace port;

int main() {
    podlift::Process process(program, image);
    const auto show = [&](podlift::Routine routine, std::initializer_list<podlift::u32> arguments) {
        const podlift::Outcome outcome = process.call(routine, arguments);
        if (outcome.returned()) std::printf("%d;", static_cast<int>(process.cpu.eax));
        if (!outcome.returned()) std::printf("%s at %x;", name_of(outcome.reason), process.cpu.eip);
    };
)" + statements + "}\n");
    const ::testing::AssertionResult built = builds(here, "port");
    return built ? here.run({"out/main"}).output : built.message();
}

} // namespace podlift::testing
