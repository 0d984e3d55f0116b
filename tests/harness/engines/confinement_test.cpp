#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "harness/engines/native/native_engine.hpp"
#include "harness/process/pool.hpp"
#include "support/error.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

// The host CPU running code that no scout has seen, so that nothing but its confinement stands in the way.
namespace podlift::harness {
namespace {

using ::testing::HasSubstr;

// The outcomes of the code, and then of a routine that only returns.
std::string outcomes_of(const std::string& code) {
    const testing::ScratchDir folder;
    testing::assemble_pe(folder / "guest.exe", "ret\n" + code);
    const lifter::Image image = lifter::load_image(folder / "guest.exe");
    return in_worker([&]() -> std::string {
        const Environment environment{image};
        NativeEngine engine(environment);
        confine_worker();
        Case start{.cpu = {.esp = 0x600000, .eip = 0x401001}, .memory = {{}, {{0x600000, {0, 0, 0, 0xfe}}}}};
        const Outcome first = engine.run(start, 1).outcome;
        start.cpu.eip = 0x401000;
        return fmt::format("{}, {}", name_of(first.reason), name_of(engine.run(start, 1).outcome.reason));
    });
}

class NativeGuest : public ::testing::Test {
protected:
    void SetUp() override {
        if (const auto& obstacle = native_engine_obstacle()) GTEST_SKIP() << *obstacle;
    }
};

constexpr auto to_long_mode = "jmp 0x33:long_mode\nbits 64\nlong_mode:\n";

// Both ask for the parent's process number, which the filter does not allow.
TEST_F(NativeGuest, ASystemCallIsRefusedInEitherMode) {
    EXPECT_EQ(outcomes_of("mov eax, 64\nint 0x80\nret"), "system call, returned");
    EXPECT_EQ(outcomes_of(std::string(to_long_mode) + "mov eax, 110\nsyscall\nud2"), "system call, returned");
}

TEST_F(NativeGuest, TheHostSurvivesWhatItDoesToTheProcessor) {
    EXPECT_EQ(outcomes_of("mov eax, ds\nmov fs, eax\nmov [0x700000], eax\nret"), "returned, returned");
    EXPECT_EQ(outcomes_of("xor eax, eax\nmov fs, eax\nmov ds, eax\nmov [0x700000], eax"),
              "general protection, returned");
    EXPECT_EQ(outcomes_of("push 0x40602\npopfd\nmov eax, [0x700001]"), "general protection, returned");
    EXPECT_EQ(outcomes_of(std::string(to_long_mode) + "xor esp, esp\nxor r15, r15\npush rax"),
              "memory access, returned");
    EXPECT_EQ(outcomes_of("again: jmp again"), "step budget, returned");
}

TEST(ConfinedWorker, HoldsNoFileAndCanOpenNone) {
    const testing::ScratchDir folder;
    const std::string inherited = folder / "inherited", fresh = folder / "fresh";
    const int file = open(inherited.c_str(), O_WRONLY | O_CREAT, 0600);
    const std::string results = in_worker([&]() -> std::string {
        confine_worker();
        return fmt::format("{} {}", write(file, "x", 1), open(fresh.c_str(), O_WRONLY | O_CREAT, 0600));
    });
    close(file);
    EXPECT_EQ(results, "-1 -1");
    EXPECT_EQ(std::filesystem::file_size(inherited), 0);
    EXPECT_FALSE(std::filesystem::exists(fresh));
}

TEST(Workers, ADeathIsReportedAndTheOthersAnswer) {
    const auto exits = run_workers(3, [](unsigned number) -> std::string {
        if (number == 0) raise(SIGKILL);
        if (number == 1) throw Error("no good");
        return "done";
    });
    EXPECT_THAT(exits[0].problem(), HasSubstr("signal 9"));
    EXPECT_EQ(exits[1].problem(), "no good");
    EXPECT_EQ(exits[2].text, "done");
}

} // namespace
} // namespace podlift::harness
