#include <filesystem>

#include "tests/cli/ports/users_port.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// No square leaves 5 when it is divided by 8, so no search finds a way past this. Compilers do not know that.
constexpr auto never = "mov ebx, ecx | imul ebx, ebx | and ebx, 7 | cmp ebx, 5 | jne .out | ";

// Its last two additions never run.
GuestRoutine partly_run(const std::string& name) {
    return {name, std::string("add eax, 0x1111 | ") + never + "add edx, 0x2222 | add esi, 0x3333 | .out: ret",
            "reg.edi = 0", "coverage = 50"};
}

struct Edit {
    std::string routine; // a partly_run one
    std::string from, to;
    std::string named; // what the report must quote; nothing if the verdict stays a match
    std::string preamble = {};
};

class EditedStatements : public UsersPortTest {
protected:
    static std::string file_of(const std::string& routine) { return "port/routines/" + routine + ".cpp"; }

    // The routines' files become one, which compiles much sooner.
    void join(const std::vector<GuestRoutine>& routines) const {
        std::string all;
        for (const GuestRoutine& routine : routines) {
            all += here.read(file_of(routine.name));
            std::filesystem::remove(here / file_of(routine.name));
        }
        here.write(file_of("all"), all);
    }

    void expect_verdicts(const std::vector<Edit>& edits) const {
        std::vector<GuestRoutine> routines;
        for (const Edit& edit : edits) routines.push_back(partly_run(edit.routine));
        lift(routines);
        for (const Edit& edit : edits) {
            here.edit(file_of(edit.routine), edit.from, edit.to);
            here.edit(file_of(edit.routine), "using namespace podlift;", "using namespace podlift;\n" + edit.preamble);
        }
        join(routines);
        const Ran ran = fuzz();
        for (const Edit& edit : edits) {
            EXPECT_EQ(ran.verdict(edit.routine), edit.named.empty() ? "match" : "inconclusive") << edit.routine;
            EXPECT_THAT(ran.routine(edit.routine).dump(), HasSubstr(edit.named)) << edit.routine;
        }
        EXPECT_THAT(ran.output, ::testing::Not(HasSubstr("probes"))) << ran.output;
    }
};

constexpr auto run = "eax += 0x1111;";
constexpr auto unrun = "edx += 0x2222;";

TEST_F(EditedStatements, MustHaveBeenRun) {
    const std::string kept = run;
    expect_verdicts({
        {"constant", "0x2222;", "0x9999;", "edx += 0x9999;"},
        {"inner", run, kept + "\nif (ecx * ecx == 5)\neax = 0;", "eax = 0;"},
        {"in_else", run, "if (ecx * ecx != 5) " + kept + "\nelse eax = 1;", "else eax = 1;"},
        {"deleted", unrun, "", "at(0x4013"},
        {"commented", "at(0x401412);", "// at(0x401412);", "the code for 0x401412"},
        {"lambda", run, kept + "\n[&] { if (ecx * ecx == 5)\n{ eax = 2; } }();", "{ eax = 2; }"},
        {"helper", run, kept + " eax = fixed(eax);", "return 3;",
         "static u32 fixed(u32 x) {\nswitch (x * x) { case 5:\nreturn 3;\n}\nreturn x; }"},
        {"macro", run, kept + " FIX(eax);", "FIX(eax);", "#define FIX(x) do { if (x * x == 5) x = 4; } while (0)"},
        {"disabled", unrun, std::string("\n#ifdef NEVER\n") + unrun + "\n#endif\n", "at(0x4018"},
    });
}

TEST_F(EditedStatements, CostNoMatchIfTheyRanOrAreNoCode) {
    const std::string kept = run;
    expect_verdicts({
        {"ran", "0x1111;", "0x1110 + 1;", ""},
        {"layout", unrun, "edx\r\n  += /* at(0x1); */\t0x2222 ;", ""},
        {"disabled", unrun, std::string(unrun) + "\n#if 0\n{ eax = 0;\n#endif\n", ""},
        {"dead", run, kept + " if (sizeof eax == 8) eax = 0;", ""},
        {"unused", run, run, "", "[[maybe_unused]] static u32 spare(u32 x) { return x + 1; }"},
        {"text", run, kept + " static_assert(sizeof R\"x(\n};\"at(0x1);)x\" > 1'0 && '}' != 0);", ""},
        {"computed", "0x1111;", "Sum<0x1110>{}(one);", "",
         "constexpr u32 unit() { return 1; }\nconstexpr u32 one = unit();\n"
         "template <u32 N> struct Sum { u32 n; Sum() : n{N} {} u32 operator()(u32 x) const { return n + x; } };"},
    });
}

TEST_F(EditedStatements, AreNotThoseThatOnlySpellOutTheFlagsAndGotos) {
    lift({{"f", "test edi, edi | jz .out | add edx, 0x2222 | sub esi, edx | .out: ret", "reg.edi = 0",
           "coverage = 50\nsearch = false"}});
    const std::string lifted = here.read(file_of("f"));
    here.write(file_of("f"), lifted.substr(0, lifted.find("at(0x401000)")) + R"(at(0x401000); test(flags, edi, edi);
        at(0x401002); if (flags.zf) goto loc_40100c;
        at(0x401004); edx = add(flags, edx, 0x2222); // add edx, 0x2222
        at(0x40100a); esi = sub(flags, esi, edx);
    loc_40100c:
        at(0x40100c); return cpu.ret();
    }})");
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("f"), "match") << ran.output;
    here.edit(file_of("f"), "0x2222)", "0x9999)");
    EXPECT_EQ(fuzz().verdict("f"), "inconclusive");
    here.edit(file_of("f"), "0x9999)", "0x2222)");
    here.edit(file_of("f"), "at(0x401004)", "\n#define sub add\nat(0x401004)");
    EXPECT_EQ(fuzz().verdict("f"), "inconclusive");
}

// Every instruction runs in these cases, but no branch is ever taken.
TEST_F(EditedStatements, IncludeTheJumpsThatAMovedBraceRedirects) {
    const std::string keys = "search = false";
    lift({{"skips", "test edi, edi | jz .on | inc ecx | .on: mov edx, 2 | cmp eax, eax | ret", "reg.edi = 1", keys},
          {"repeats", "mov edx, 2 | .next: inc edx | dec edi | jnz .next | cmp eax, eax | ret", "reg.edi = 1", keys}});
    here.edit(file_of("skips"), "    }\n", "");
    here.edit(file_of("skips"), "edx = 2;", "edx = 2; }");
    here.edit(file_of("repeats"), "do {", "");
    here.edit(file_of("repeats"), "at(0x401100);", "do { at(0x401100);");
    const Ran ran = fuzz();
    for (const char* name : {"skips", "repeats"}) {
        EXPECT_EQ(ran.verdict(name), "inconclusive") << ran.output;
        EXPECT_THAT(ran.routine(name).dump(), HasSubstr("no case takes its jump"));
    }
}

TEST_F(EditedStatements, CountInCalleesButNotInStubsOrOtherRoutines) {
    const std::string inputs = "reg.edi = 0";
    lift({{"caller", std::string(never) + "call 0x401100 | .out: ret", inputs, "coverage = 50"},
          {"callee", "add edx, 0x2222 | ret", "", "lift_only = 'it is not tested'"},
          {"stubbing", "call 0x401100 | ret", inputs, "stubs = ['callee']"},
          {"unrelated", "inc eax | ret", inputs}});
    here.edit(file_of("callee"), "0x2222)", "0x9999)");
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("caller"), "inconclusive");
    EXPECT_THAT(ran.output, HasSubstr("port/routines/callee.cpp:13: at(0x401100); edx = add(flags, edx, 0x9999);"));
    EXPECT_EQ(ran.verdict("stubbing"), "match");
    EXPECT_EQ(ran.verdict("unrelated"), "match");
}

TEST_F(EditedStatements, IncludeThoseThatUseAChangedHeader) {
    write_guest(here,
                {{"reads", std::string(never) + "mov eax, [0x401080] | .out: ret", "reg.edi = 0", "coverage = 50"},
                 {"rotates", "rol eax, cl | ret", "reg.edi = 0"},
                 {"unrelated", "inc eax | ret", "reg.edi = 0"}},
                "[globals]\ntable = 0x401080\n");
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/port.hpp", "table = 0x401080", "table = 0x401084");
    here.edit("port/runtime/instructions/shifts.hpp", "{\n", "{\nif (count * count == 5)\nflags.cf = false;\n",
              " rol(");
    const Ran ran = fuzz();
    EXPECT_THAT(ran.routine("reads").dump(), HasSubstr("mem.u32(table)"));
    EXPECT_EQ(ran.verdict("reads"), "inconclusive");
    EXPECT_THAT(ran.routine("rotates").dump(), HasSubstr("flags.cf = false;"));
    EXPECT_EQ(ran.verdict("rotates"), "inconclusive");
    EXPECT_EQ(ran.verdict("unrelated"), "match");
}

} // namespace
} // namespace podlift::testing
