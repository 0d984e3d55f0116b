#include <gmock/gmock.h>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class PlantedFault : public ::testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(here.podlift({"lift", kernels_exe(), "-m", manifest_for("kernels"), "-o", "port"}).status, 0);
    }

    // The code section starts at 0x401000, and at 0x400 in the file.
    std::string changed_binary(std::size_t address, char from, char to) const {
        std::string bytes = here.read(kernels_exe());
        EXPECT_EQ(std::exchange(bytes.at(address - 0x401000 + 0x400), to), from);
        here.write("changed.exe", bytes);
        return "changed.exe";
    }

    Ran fuzz(const std::string& routine, const std::string& binary = kernels_exe(),
             const std::string& oracle = "unicorn") const {
        return here.podlift({"fuzz", binary, "-m", manifest_for("kernels"), "-r", routine, "--port", "port", "--cases",
                             "100", "--oracle", oracle});
    }

    static void expect_mismatch_at(const Ran& ran, const char* address) {
        EXPECT_EQ(ran.status, 1) << ran.output;
        const auto& routine = ran.report["routines"].at(0);
        ASSERT_EQ(routine["verdict"], "mismatch") << ran.output;
        EXPECT_EQ(routine["mismatch"]["address"], address) << ran.output;
    }

    Workspace here;
};

TEST_F(PlantedFault, AnUneditedPortMatches) { EXPECT_EQ(fuzz("span_affine").verdict("span_affine"), "match"); }

TEST_F(PlantedFault, AdcChangedToAddInTheBinary) {
    const std::string binary = changed_binary(0x40115e, 0x13, 0x03);
    for (const char* oracle : {"unicorn", "native"})
        expect_mismatch_at(fuzz("span_affine", binary, oracle), "0x40115e");
}

TEST_F(PlantedFault, FsubChangedToFaddInACallee) {
    const std::string binary = changed_binary(0x4014c5, 0x25, 0x05);
    for (const char* oracle : {"unicorn", "native"}) expect_mismatch_at(fuzz("clip_edges", binary, oracle), "0x4014c4");
}

TEST_F(PlantedFault, SarChangedToShrInTheBinary) {
    expect_mismatch_at(fuzz("span_affine", changed_binary(0x40113b, '\xfd', '\xed')), "0x40113a");
    expect_mismatch_at(fuzz("clip_edges", changed_binary(0x40143e, '\xfa', '\xea')), "0x40143d");
}

TEST_F(PlantedFault, AnEditedLineIsNamedAndThePrintedCommandRepeatsIt) {
    here.edit("port/routines/span_affine.cpp", "cl = adc(", "cl = add(");
    const Ran ran = fuzz("span_affine");
    expect_mismatch_at(ran, "0x40116a");
    EXPECT_THAT(ran.output, HasSubstr("cl = add(flags, cl, ah);"));
    EXPECT_THAT(ran.output, HasSubstr("CF = 1"));
    EXPECT_TRUE(exists(here / "podlift-out/.gitignore"));

    const std::size_t start = ran.output.find(podlift_program() + " bisect");
    const Words command{"sh", "-c", ran.output.substr(start, ran.output.find('\n', start) - start)};
    const Ran again = here.run(command);
    EXPECT_EQ(again.status, 1);
    EXPECT_THAT(again.output, HasSubstr("> 0x40116a  adc cl, ah"));

    here.edit("port/routines/span_affine.cpp", "cl = add(", "cl = adc(");
    EXPECT_EQ(here.run(command).status, 0);
}

TEST_F(PlantedFault, ADeletedStore) {
    here.edit("port/routines/span_affine.cpp", "mem.u32(edi) = esi;", "");
    expect_mismatch_at(fuzz("span_affine"), "0x401173");
}

TEST_F(PlantedFault, ADeletedLine) {
    here.edit("port/routines/span_affine.cpp", "at(0x401173); mem.u32(edi) = esi;", "");
    expect_mismatch_at(fuzz("span_affine"), "0x401173");
}

TEST_F(PlantedFault, AStrayStoreIntoAPageThatNothingElseWrites) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "dh = bh; mem.u8(0x700000) = 1;");
    expect_mismatch_at(fuzz("span_affine"), "0x401154");
}

TEST_F(PlantedFault, AStoreBehindTheChecks) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "dh = bh; *mem.host(0x700000) = 1;");
    const Ran ran = fuzz("span_affine");
    EXPECT_EQ(ran.verdict("span_affine"), "mismatch");
    EXPECT_THAT(ran.output, HasSubstr("[0x700000]"));
}

// esi is loaded again before anything reads it.
TEST_F(PlantedFault, ADifferenceThatIsNeverReadIsPassedOver) {
    here.edit("port/routines/span_affine.cpp", "ch = al;", "ch = al; esi = 7;");
    EXPECT_EQ(fuzz("span_affine").verdict("span_affine"), "match");
    here.edit("port/routines/span_affine.cpp", "edi += 4;", "edi += 2;");
    expect_mismatch_at(fuzz("span_affine"), "0x401175");
}

TEST_F(PlantedFault, ACrashIsAMismatch) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "dh = bh; *static_cast<volatile char*>(nullptr) = 0;");
    const Ran ran = fuzz("span_affine");
    expect_mismatch_at(ran, "0x401154");
    EXPECT_THAT(ran.output, HasSubstr("crashed"));
}

TEST_F(PlantedFault, AnEndlessLoopIsAMismatch) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "for (volatile bool more = true; more;) {}");
    const Ran ran = fuzz("span_affine");
    expect_mismatch_at(ran, "0x401154");
    EXPECT_THAT(ran.output, HasSubstr("did not end"));
}

TEST_F(PlantedFault, AFaultOfTheOptimisedBuildAloneHasNoAddress) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "dh = bh;\n#ifndef PODLIFT_TRACE\ndh = 0;\n#endif\n");
    const Ran ran = fuzz("span_affine");
    ASSERT_EQ(ran.verdict("span_affine"), "mismatch");
    EXPECT_TRUE(ran.routine("span_affine")["mismatch"]["address"].is_null());
    EXPECT_THAT(ran.output, HasSubstr("only the optimised build"));
}

TEST_F(PlantedFault, AFileThatDoesNotCompileLeavesNoMatch) {
    here.edit("port/routines/span_affine.cpp", "dh = bh;", "dh = nonsense;");
    const Ran ran =
        here.podlift({"fuzz", kernels_exe(), "-m", manifest_for("kernels"), "--port", "port", "--cases", "20"});
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.verdict("span_affine"), "error");
    EXPECT_EQ(ran.verdict("span_persp"), "error");
    EXPECT_THAT(ran.output, ::testing::ContainsRegex("port/routines/span_affine.cpp:[0-9]+.*nonsense"));
}

TEST_F(PlantedFault, TheReportDoesNotDependOnTheJobs) {
    here.edit("port/routines/span_affine.cpp", "i32(ebp) >> 1;", "i32(ebp == 0x13f ? 0 : ebp) >> 1;");
    const auto run_with = [&](const char* jobs) {
        return here.podlift({"fuzz", kernels_exe(), "-m", manifest_for("kernels"), "--port", "port", "--cases", "300",
                             "--seed", "7", "--jobs", jobs});
    };
    const Ran alone = run_with("1"), together = run_with("5");
    ASSERT_EQ(alone.verdict("span_affine"), "mismatch");
    EXPECT_GT(alone.routine("span_affine")["cases"], 5);
    EXPECT_EQ(alone.report, together.report);
    EXPECT_EQ(alone.final_output(), together.final_output());
}

} // namespace
} // namespace podlift::testing
