#include <gmock/gmock.h>

#include <regex>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

void expect_covering_match(const Ran& ran) {
    EXPECT_EQ(ran.status, 0) << ran.output;
    for (const auto& routine : ran.report.at("routines")) {
        EXPECT_EQ(routine["verdict"], "match") << ran.output;
        EXPECT_GE(100 * routine["covered"].get<int>(), 80 * routine["instructions"].get<int>()) << ran.output;
    }
}

TEST(Automatic, ASymbolOrAnAddressIsEnough) {
    const Workspace here;
    const Ran ran = here.podlift({"fuzz", t32_exe, "--address", "0x402440", "--address", "0x40ab60"});
    expect_covering_match(ran);
    const auto& inputs = ran.routine("sub_402440")["search"]["inputs"]; // memchr
    EXPECT_EQ(inputs["stack0"], "pointer");
    EXPECT_EQ(inputs["stack1"], "value");
    EXPECT_EQ(inputs["stack2"], "count");
    EXPECT_THAT(ran.output, HasSubstr("pointer: stack0"));

    const Ran run = here.podlift({"run", libm_so, "--symbol", "remquo", "--engine", "unicorn"});
    EXPECT_EQ(run.routine("remquo")["outcome"], "returned");
}

TEST(Automatic, TheReportDoesNotDependOnJobs) {
    const Workspace here;
    const auto report = [&](const char* jobs) {
        return here.podlift({"fuzz", t32_exe, "--address", "0x402440", "--address", "0x40ab60", "-j", jobs}).report;
    };
    EXPECT_EQ(report("1").at("routines"), report("3").at("routines"));
}

TEST(Automatic, FixturesNeedNoManifestEither) {
    const Workspace here;
    const Ran exported = here.podlift(
        {"export", t32_exe, "--address", "0x402440", "--address", "0x40ab60", "--cases", "9", "-o", "out"});
    ASSERT_EQ(exported.status, 0) << exported.output;
    const Ran ran = here.podlift({"replay", t32_exe, "out", "--address", "0x402440", "--engine", "unicorn"});
    EXPECT_EQ(ran.verdict("sub_402440"), "match");
    EXPECT_EQ(ran.report.at("routines").size(), 1);
}

TEST(Automatic, SearchFindsTheFaultThatWrittenInputsMiss) {
    const Workspace here;
    write_guest(here, {{"it", "cmp eax, 0x600df00d | jne .out | add ecx, edx | .out: ret", "reg.eax = rand(0, 9)"}});
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/it.cpp", "add(", "sub(");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port", "--no-search"}).verdict("it"), "inconclusive");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port"});
    EXPECT_EQ(ran.routine("it").at("mismatch").at("address"), "0x401007") << ran.output;
    EXPECT_GE(ran.routine("it").at("mismatch").at("index"), ran.routine("it").at("cases"));
}

TEST(Automatic, ALiftedPortHasTheCallbacksAndNothingIsLearned) {
    const Workspace here;
    write_guest(here, {{"it", "call [esp + 4] | add eax, 5 | ret"}});
    std::filesystem::remove(here / "routines.toml");
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "--address", "0x401000", "-o", "port"}).status, 0);
    expect_covering_match(here.podlift({"fuzz", "guest.exe", "--address", "0x401000", "--port", "port"}));
    expect_covering_match(here.podlift({"fuzz", "guest.exe", "--address", "0x401000"}));
    EXPECT_FALSE(exists(here / "routines.learned.toml"));
}

TEST(Automatic, RefusesWhatIsNoRoutine) {
    const Workspace here;
    for (const auto& [option, value, message] :
         std::vector<std::array<const char*, 3>>{{"--address", "main", "--address: 'main' is not a number"},
                                                 {"--address", "0x10", "outside the image"},
                                                 {"--symbol", "crc33", "crc33"}}) {
        const Ran ran = here.podlift({"fuzz", zlib_dll, option, value});
        EXPECT_EQ(ran.status, 2);
        EXPECT_THAT(ran.output, HasSubstr(message));
    }
}

TEST(Automatic, FindsAPlantedFaultAndSavesASmallCase) {
    const Workspace here;
    const Words span{kernels_exe(), "--address", "0x401100"};
    const auto podlift = [&](const std::string& command, const Words& options) {
        Words words{command};
        for (const Words& part : {span, options}) words.insert(words.end(), part.begin(), part.end());
        return here.podlift(words);
    };
    ASSERT_EQ(podlift("lift", {"-o", "port"}).status, 0);
    here.edit("port/routines/sub_401100.cpp", "adc(", "add(", "0x40115e");

    const Ran whole = podlift("fuzz", {"--port", "port", "--no-shrink", "--out", "whole"});
    const Ran ran = podlift("fuzz", {"--port", "port"});
    const auto& mismatch = ran.routine("sub_401100").at("mismatch");
    const auto& unshrunk = whole.routine("sub_401100").at("mismatch");
    EXPECT_EQ(unshrunk["address"], "0x40115e") << whole.output;
    EXPECT_EQ(mismatch["address"], "0x40115e") << ran.output;
    EXPECT_LT(mismatch.at("shrunk")["to"]["steps"], mismatch["shrunk"]["from"]["steps"]);
    EXPECT_LE(mismatch["shrunk"]["to"]["nonzero_bytes"], 40);
    EXPECT_LT(here.read(mismatch["case"]).size(), here.read(unshrunk["case"]).size());

    EXPECT_THAT(ran.output, HasSubstr("--address 0x401100 --case podlift-out/"));
    const Ran again = podlift("bisect", {"--port", "port", "--case", mismatch["case"]});
    for (const char* key : {"address", "step", "differences"})
        EXPECT_EQ(again.routine("sub_401100").at("mismatch")[key], mismatch[key]);
}

TEST(Automatic, TheManifestsMatchWithoutTheirLua) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const std::map<std::string, std::string> binaries{{"kernels", kernels_exe()}, {"zlib1", zlib_dll},
                                                      {"libgcc", libgcc_dll},     {"libm", libm_so},
                                                      {"t32", t32_exe},           {"sdl2_gfx", sdl2_gfx_so()}};
    const std::regex lua(R"(\n(inputs|setup) = ('''[^']*'''|.*))");
    for (const auto& [name, binary] : binaries) {
        const Workspace here;
        here.write("routines.toml", std::regex_replace(here.read(manifest_for(name)), lua, ""));
        const Ran ran = here.podlift({"fuzz", binary});
        expect_covering_match(ran);
        for (const auto& routine : ran.report.at("routines")) EXPECT_TRUE(routine.contains("search")) << name;
    }
}

} // namespace
} // namespace podlift::testing
