// What `fuzz` says of imports' bodies, and of folders with and without hand ports.

#include <gmock/gmock.h>

#include "lifter/emit/hand_ports.hpp"
#include "tests/cli/hand_shipped/library.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class Folder : public ::testing::Test {
protected:
    Folder() {
        write_guest(here, {{"sum", "lea eax, [eax + edx + 0x1234] | ret", "", "hand_port = 'sum.c'"}});
        here.write("sum.c",
                   "#include \"runtime/hand_port.h\"\nPODLIFT_HAND_PORT(sum, g) { g->eax += g->edx + 0x1234; }\n");
    }

    Ran run(const std::string& command) const {
        return here.podlift({command, "guest.exe", "--port", "port", "--jobs", "1", "--cases", "20"});
    }

    Workspace here;
};

TEST_F(Folder, ItsHandPortIsWhatIsTestedAndTimed) {
    required(here.podlift({"lift", "guest.exe", "-o", "port"}));
    here.edit("routines.toml", "hand_port = 'sum.c'", "");
    const Ran ran = run("fuzz");
    EXPECT_EQ(ran.verdict("sum"), "match") << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("the hand port of sum ran"));

    here.edit("sum.c", "0x1234", "0x1235");
    EXPECT_EQ(run("fuzz").verdict("sum"), "mismatch");
    EXPECT_THAT(run("bench").output, HasSubstr("the port is wrong"));
    here.edit("sum.c", "0x1235", "(");
    EXPECT_EQ(run("fuzz").verdict("sum"), "error");
}

TEST_F(Folder, AnEditOfTheLiftedCodeIsNotHidden) {
    required(here.podlift({"lift", "guest.exe", "-o", "port"}));
    here.edit("port/routines/sum.cpp", "0x1234;", "0x9999;");
    const Ran behind = run("fuzz");
    EXPECT_EQ(behind.verdict("sum"), "inconclusive") << behind.output;
    EXPECT_THAT(behind.output, HasSubstr("0x9999"));

    here.edit("port/routines/sum.cpp", "if (machine.run_hand_port", "// if (machine.run_hand_port");
    EXPECT_EQ(run("fuzz").verdict("sum"), "mismatch");
}

TEST_F(Folder, AnUnforeseenPointerLeadsToItsHandPort) {
    write_guest(here, {{"sum", "lea eax, [eax + edx + 0x1234] | ret", "", "hand_port = 'sum.c'"},
                       {"caller", "call ecx | ret", "reg.ecx = 0x401000", "search = false"}});
    here.edit("sum.c", "0x1234", "0x1235");
    required(here.podlift({"lift", "guest.exe", "-o", "port"}));
    const Ran ran = run("fuzz");
    EXPECT_EQ(ran.verdict("caller"), "mismatch") << ran.output;
}

TEST_F(Folder, WithoutTheHandPortItIsTestedWithoutIt) {
    required(here.podlift({"lift", "guest.exe", "-o", "port", "--no-hand"}));
    here.edit("port/routines/sum.cpp", "0x1234;", "0x9999;");
    EXPECT_EQ(run("fuzz").verdict("sum"), "mismatch");
}

class ImportBodies : public ::testing::Test {
protected:
    ImportBodies() { write_library(here); }

    Ran fuzz(const Words& more = {}) const {
        Words command{"fuzz", "a.so", "-r", "blended", "--jobs", "1"};
        command.insert(command.end(), more.begin(), more.end());
        return here.podlift(command);
    }

    Workspace here;
};

// A stub in the body's place would leave the memory as it was, and the x87 stack uneven.
TEST_F(ImportBodies, ServeBothOracles) {
    here.edit("routines.toml", "inputs = \"reg.eax = buffer(4)\"",
              "inputs = \"reg.eax = buffer(4); watch('mixed', reg.eax, 4)\"\n"
              "expect = [{ changed = 'mixed', at_least = 75 }]",
              "[routine.blended]");
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = fuzz({"-r", "rounded", "--oracle", oracle});
        EXPECT_EQ(ran.verdict("blended") + " " + ran.verdict("rounded"), "match match") << ran.output;
        EXPECT_THAT(ran.output, HasSubstr("the hand port of the import blend"));
    }
}

TEST_F(ImportBodies, AFolderRunsItsOwnAndItsCallsAreCompared) {
    required(here.podlift({"lift", "a.so", "-r", "blended", "-o", "port"}));
    EXPECT_EQ(fuzz({"--port", "port"}).verdict("blended"), "match");

    here.write("other.c", here.read("blend.c"));
    here.edit("other.c", "+ b) / 2;", "+ b) / 3;");
    here.edit("routines.toml", "blend.c", "other.c");
    EXPECT_EQ(fuzz({"--port", "port"}).verdict("blended"), "mismatch");

    // The argument is put right afterwards, and the body ignores it, so only the recorded call differs.
    here.edit("routines.toml", "other.c", "blend.c");
    here.edit("blend.c", "+ b) / 2;", "+ 0 * b) / 2;");
    here.edit("port/routines/blended.cpp", "stack.push(edx);", "stack.push(edx + 1);");
    here.edit("port/routines/blended.cpp", "return cpu.ret(", "mem.u32(esp - 4) = edx; return cpu.ret(");
    const Ran ran = fuzz({"--port", "port"});
    EXPECT_EQ(ran.verdict("blended"), "mismatch") << ran.output;
}

TEST_F(ImportBodies, OneThatCannotServeIsAnError) {
    const auto problem_with = [&](const std::string& text) {
        here.write("blend.c", "#include <stdlib.h>\n#include \"runtime/hand_port.h\"\n" + text);
        const Ran ran = fuzz();
        EXPECT_EQ(ran.verdict("blended"), "error") << ran.output;
        return ran.output;
    };
    EXPECT_THAT(problem_with(""), HasSubstr("has no function podlift_v1_blend"));
    EXPECT_THAT(problem_with("PODLIFT_HAND_PORT(blend, g) { abort(); }"), HasSubstr("the import blend crashed"));
    EXPECT_THAT(problem_with("PODLIFT_HAND_PORT(blend, g) { g->call(g, \"plain\"); }"), HasSubstr("uses `call`"));
}

TEST(ImportNames, AreSpeltAsTheDocsSay) {
    EXPECT_EQ(lifter::hand_port_symbol("_ftol"), "podlift_v1__ftol");
    EXPECT_EQ(lifter::hand_port_symbol("_foo@8"), "podlift_v1__foo_8");
    EXPECT_EQ(lifter::hand_port_symbol("WSOCK32#115"), "podlift_v1_WSOCK32_115");
}

} // namespace
} // namespace podlift::testing
