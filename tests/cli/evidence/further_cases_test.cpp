#include <gmock/gmock.h>

#include "tests/cli/evidence/evidence.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Each port is right for all that the written inputs or the caller give it, and for nothing else.
class NarrowPort : public ::testing::Test {
protected:
    void SetUp() override {
        write_guest(here, {{"mode", "cmp ecx, 3 | jne .out | add eax, 0x1234 | .out: ret", "reg.ecx = rand(0, 2)"},
                           {"scale", "lea eax, [eax + ecx] | ret", "reg.ecx = 5"},
                           {"pitch", "add eax, [0x4f0000] | ret", "", "setup = 'u32[0x4f0000] = 640'"},
                           {"caller", "mov edx, 7 | call $callee | ret", ""},
                           {"callee", "lea eax, [eax + edx] | ret", "", "enter_at = 'caller'"},
                           {"field", "add eax, [ebx + 4] | ret", "reg.ebx = object",
                            "setup = 'object = buffer(8); u32[object + 4] = 7'"}});
        here.podlift({"lift", "guest.exe", "-o", "port"});
        here.edit("port/routines/mode.cpp", "0x1234)", "0x9999)");
        here.edit("port/routines/scale.cpp", "eax + ecx;", "eax + 5;");
        here.edit("port/routines/pitch.cpp", "mem.u32(0x4f0000))", "640)");
        here.edit("port/routines/callee.cpp", "eax + edx;", "eax + 7;");
        here.edit("port/routines/field.cpp", "mem.u32(ebx + 4))", "7)");
    }

    Ran fuzz(const Words& more) const {
        Words words{"fuzz", "guest.exe", "--port", "port"};
        words.insert(words.end(), more.begin(), more.end());
        return here.podlift(words);
    }

    Workspace here;
};

TEST_F(NarrowPort, IsCaughtAfterTheWrittenCasesAndTheSavedCaseRepeats) {
    const Ran ran = fuzz({});
    for (const char* name : {"mode", "scale", "pitch", "callee", "field"}) {
        ASSERT_EQ(ran.verdict(name), "mismatch") << name << ran.output;
        const nlohmann::json& mismatch = ran.routine(name).at("mismatch");
        EXPECT_GE(mismatch.at("index"), 100) << name;
        EXPECT_EQ(ran.routine(name).at("cases"), 100) << name;
        const Ran again = here.podlift({"bisect", "guest.exe", "--port", "port", "--case", mismatch.at("case")});
        EXPECT_EQ(again.routine(name).at("mismatch").at("address"), mismatch.at("address")) << name;
    }
    EXPECT_EQ(ran.routine("callee").at("mismatch").at("address"), "0x401400");
    EXPECT_EQ(ran.verdict("caller"), "match");
}

TEST_F(NarrowPort, ShardsFindTheSameCase) {
    const Ran single = fuzz({"-r", "scale", "-r", "callee", "-r", "caller"});
    for (const std::string shard : {"1", "2"}) {
        const Ran ran = fuzz({"-r", "scale", "-r", "callee", "-r", "caller", "--shard", shard + "/2"});
        here.write(shard + ".json", ran.report.dump());
    }
    EXPECT_EQ(here.podlift({"merge", "guest.exe", "1.json", "2.json", "--port", "port"}).report, single.report);
}

TEST_F(NarrowPort, MatchesWithoutTheSearchAndSaysSo) {
    here.edit("routines.toml", "[routine.scale]\n", "[routine.scale]\nsearch = false\n");
    const Ran listed = fuzz({"-r", "scale"});
    EXPECT_EQ(listed.verdict("scale"), "match");
    EXPECT_THAT(assumed(listed.routine("scale"), "no_search"), HasSubstr("turned off"));
    EXPECT_EQ(fuzz({"-r", "scale", "--search"}).verdict("scale"), "mismatch");
    EXPECT_EQ(fuzz({"-r", "callee", "--no-search"}).verdict("callee"), "match");
}

TEST(FurtherCases, AHandPortKeepsToItsInputsAndIsToldWhichNeverVaried) {
    const Workspace here;
    write_guest(here, {{"sum", "add eax, ecx | add eax, [esi] | add eax, [esi + 4] | add eax, [0x4f0000] | ret",
                        "reg.ecx, reg.esi = 5, buffer(8); u32[reg.esi] = 9; u32[0x4f0000] = 640",
                        "scratch = ['flags']\nhand_port = 'sum.c'"}});
    here.write("sum.c",
               "#include \"runtime/hand_port.h\"\n"
               "PODLIFT_HAND_PORT(sum, g) { g->eax += 5 + 9 + 640 + podlift_load_u32(g, g->esi + 4); }\n");
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(ran.verdict("sum"), "match");
    EXPECT_EQ(assumed(ran.routine("sum"), "constant_input"),
              "an input of sum that never varied: ecx = 0x5\n"
              "an input of sum that never varied: load@0x401002 = 0x9\n"
              "an input of sum that never varied: [0x4f0000] = 0x280\n");
    EXPECT_THAT(ran.output, HasSubstr("never varied: ecx"));
}

TEST(FurtherCases, JunkTeachesNoTargetAndNoPatch) {
    const Workspace here;
    write_guest(
        here, {{"squared", "imul ecx, ecx | lea ecx, [.run + ecx] | jmp ecx | .run: times 40 inc eax | ret"},
               {"patcher", "mov ebx, .step | mov [ebx + ecx], dl | .step: add eax, 0x11111111 | ret"},
               {"written", "mov ebx, .step | xor ebx, ecx | jmp ebx | .step: times 40 inc eax | ret", "reg.ecx = 0"}});
    here.edit("routines.toml", "inputs = ''''''", "");
    here.edit("routines.toml", "inputs = ''''''", "");
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    EXPECT_EQ(ran.verdict("written"), "match") << ran.output;
    for (const char* name : {"squared", "patcher"}) EXPECT_NE(ran.verdict(name), "error") << ran.output;
    const std::string learned = here.read("routines.learned.toml");
    EXPECT_THAT(learned, HasSubstr("= [0x401209]\n"));
    EXPECT_THAT(learned, Not(HasSubstr("\"0x4010")));
    EXPECT_THAT(learned, Not(HasSubstr("patched =")));
}

} // namespace
} // namespace podlift::testing
