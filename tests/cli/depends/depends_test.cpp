#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using Json = nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Depends : public ::testing::Test, public Workspace {
protected:
    // `rest` follows the routine's entry in the manifest.
    Ran study(const std::string& code, const std::string& inputs, Words more = {}, const std::string& rest = "") const {
        assemble_pe(*this / "a.exe", code, "dd 3.0, 0, 1");
        write("routines.toml",
              "[globals]\ntable = 0x4f1000\n[routine.a]\naddress = 0x401000\ncases = 20\ninputs = '''" + inputs +
                  "'''\n" + rest);
        more.insert(more.begin(), {"depends", "a.exe", "-r", "a"});
        return podlift(more);
    }

    // A line for each that has changed a result: what, in how many cases, which outputs, and at which instructions.
    static Words effects(const Ran& ran, const std::string& list) {
        EXPECT_EQ(ran.status, 0) << ran.output;
        Words lines;
        for (const Json& effect : ran.routine("a").at(list)) {
            if (effect["changed"] == 0) continue;
            std::string line =
                effect.value("source", effect.value("word", "")) + " in " + effect["changed"].dump() + ":";
            for (const auto& output : effect["outputs"].items()) line += " " + output.key();
            for (const Json& instruction : effect["instructions"])
                line += " @" + instruction["address"].get<std::string>();
            lines.push_back(line);
        }
        return lines;
    }

    Words junk_of(const std::string& code, const std::string& inputs, const std::string& rest = "") const {
        return effects(study(code, inputs, {}, rest), "junk");
    }
};

// Odd cases divide by 3, and even ones by 4, which is exact. Rounding a third to a double goes toward zero.
TEST_F(Depends, CountsTheCasesThatChangeWithTheControlWord) {
    const std::string code = "fld1\n fidiv dword [esp+4]\n fstp qword [edi]\n ret";
    const std::string inputs = "stack(4 - case % 2) reg.edi = buffer(8)";
    const Ran ran = study(code, inputs);
    EXPECT_THAT(effects(ran, "control_words"), ElementsAre("0x7f in 10: the buffer at edi @0x401002"));
    EXPECT_EQ(ran.routine("a")["control_words"].size(), 3U);
    EXPECT_EQ(ran.routine("a")["control_words"][0]["first_case"], 1);
    EXPECT_THAT(ran.output, HasSubstr("fidiv"));

    // At 64 bits a third is rounded up anyway, so the store is the first to differ.
    EXPECT_THAT(
        effects(study(code, inputs, {"--cw", "0x37f", "--against", "0xb7f", "--against", "0x27f"}), "control_words"),
        ElementsAre("0xb7f in 10: the buffer at edi @0x401006"));
}

TEST_F(Depends, ARoutineThatSetsItsOwnControlWordDoesNotDependOnIt) {
    const std::string code =
        "push 0x27f\n fnstcw [esp+2]\n fldcw [esp]\n fld1\n fdiv dword [0x4ef000]\n fldcw [esp+2]\n";
    EXPECT_THAT(effects(study(code + "lea esp, [esp+4]\n ret", ""), "control_words"), IsEmpty());
    EXPECT_THAT(effects(study(code + "pop eax\n ret", "", {"--against", "0x7f"}), "control_words"),
                ElementsAre("0x7f in 20: eax @0x401005"));
}

TEST_F(Depends, SavedRegistersAndWrittenLocalsAreNoDependency) {
    const Ran ran =
        study("pushfd\n push ebx\n mov [esp-8], ecx\n mov ebx, [esp-8]\n mov al, bl\n pop ebx\n popfd\n ret",
              "reg.ecx = word()");
    EXPECT_THAT(effects(ran, "junk"), IsEmpty());
    EXPECT_THAT(ran.output, HasSubstr("junk that is read and changes nothing: ebx, the flags at entry"));
}

TEST_F(Depends, FindsStaleStack) {
    EXPECT_THAT(junk_of("mov eax, [esp-8]\n mov edx, [esp+4]\n mov ecx, [esp+8]\n ret", "stack(1)"),
                ElementsAre("stale stack in 20: eax @0x401000", "the stack beyond the arguments in 20: ecx @0x401008"));
}

TEST_F(Depends, FindsUnsetRegistersAndTheirUpperParts) {
    EXPECT_THAT(
        junk_of("mov [table], ecx\n movzx eax, dx\n lea esi, [esi+1]\n ret\n table equ 0x4f1000",
                "reg.cx, reg.dx = 1, 2"),
        ElementsAre("esi in 20: esi @0x401009", "the upper 16 bits of ecx in 20: memory from table on @0x401000"));
    EXPECT_THAT(junk_of("mov dl, 1\n movzx eax, dx\n ret", ""), ElementsAre("dh in 20: eax @0x401002"));
}

TEST_F(Depends, FindsJunkThatIsOnlyTestedForZero) {
    EXPECT_THAT(junk_of("mov eax, 0\n jecxz done\n mov eax, 1\n done: ret", ""),
                ElementsAre("ecx in 20: eax @0x401005"));
}

TEST_F(Depends, FindsFlagsThatAShiftByZeroKeeps) {
    EXPECT_THAT(junk_of("shl edx, cl\n setc al\n ret", "reg.edx, reg.cl = 1, case % 4"),
                ElementsAre("the flags at entry in 5: eax @0x401002"));
}

TEST_F(Depends, FindsMemoryAroundAndInsideABuffer) {
    EXPECT_THAT(junk_of("mov al, [esi-1]\n mov bl, [esi+5]\n mov cl, [esi+4]\n mov dl, [esi]\n ret",
                        "reg.esi = buffer(5) u32[reg.esi] = 1"),
                ElementsAre("memory after the buffer at esi in 20: ebx @0x401003",
                            "memory before the buffer at esi in 20: eax @0x401000",
                            "unset bytes of the buffer at esi in 20: ecx @0x401006"));
    EXPECT_THAT(junk_of("rep movsb\n ret",
                        "reg.esi, reg.edi, reg.ecx = buffer(8), buffer(8), 4 + case % 2 u32[reg.esi] = 1 watch('copy', "
                        "reg.edi, 8)"),
                ElementsAre("unset bytes of the buffer at esi in 10: the buffer \"copy\" @0x401000"));
}

// The table's entries are zeros, which a routine stores as set-up.
TEST_F(Depends, FindsMemoryBeyondATable) {
    const Ran ran = study(
        "mov eax, [0x4f1000+4*ecx]\n mov edx, [0x4ef004]\n ret\n"
        "at_address 0x401100\n mov edi, 0x4f1000\n mov ecx, 16\n xor eax, eax\n rep stosd\n ret",
        "reg.ecx = case", {}, "setup = 'call(\"build\")'\n[routine.build]\naddress = 0x401100");
    EXPECT_THAT(effects(ran, "junk"), ElementsAre("unset memory from table on in 4: eax @0x401000"));
    const Json& found = ran.routine("a")["junk"].at(0);
    EXPECT_EQ(found["first_case"], 16);
    EXPECT_EQ(found["lowest"], "0x4f1040");
    EXPECT_EQ(found["highest"], "0x4f104f");
}

TEST_F(Depends, FollowsJunkIntoStubsFaultsAndLaterCalls) {
    EXPECT_THAT(junk_of("push ebx\n call callee\n ret\n at_address 0x401100\n callee: ret 4", "",
                        "stubs = ['b']\n[routine.b]\naddress = 0x401100\n[stub.b]\npops = 4\nstack = 1"),
                ElementsAre("ebx in 20: stub calls @0x401000"));
    EXPECT_THAT(junk_of("xor eax, eax\n xor edx, edx\n div ecx\n ret", ""),
                ElementsAre("ecx in 20: the outcome @0x401004"));
    EXPECT_THAT(junk_of("mov eax, ecx\n ret", "reg.ecx = 1 if case < 3 then again() end"),
                ElementsAre("ecx in 3: eax @0x401000"));
}

TEST_F(Depends, AutomaticInputsAreNoJunk) {
    assemble_pe(*this / "a.exe", "mov eax, [esi]\n adc eax, [esp+4]\n mov edx, [esp-8]\n ret");
    write("routines.toml", "[routine.a]\naddress = 0x401000\ncases = 20\n");
    EXPECT_THAT(effects(podlift({"depends", "a.exe"}), "junk"),
                ElementsAre("stale stack in 20: edx @0x401006", "the flags at entry in 20: eax flags @0x401002"));
}

TEST_F(Depends, IsInconclusiveIfCasesDoNotReturn) {
    const Ran ran = study("ud2", "");
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.routine("a")["studied"], 0);
    EXPECT_THAT(ran.output, HasSubstr("inconclusive: 20 of 20"));
}

TEST_F(Depends, GivesOneReportForAnyNumberOfJobs) {
    const auto report = [&](const char* jobs) {
        return podlift({"depends", kernels_exe(), "-m", manifest_for("kernels"), "--cases", "6", "--jobs", jobs,
                        "--html", "page.html"});
    };
    const Ran one = report("1");
    EXPECT_EQ(one.status, 0);
    EXPECT_EQ(one.report, report("3").report);
    EXPECT_THAT(read("page.html"), HasSubstr("first differs here"));
}

} // namespace
} // namespace podlift::testing
