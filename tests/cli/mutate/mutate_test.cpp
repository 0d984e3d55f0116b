#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::UnorderedElementsAreArray;

// A routine's place in this list gives its address. Each has one instruction that the blind inputs cannot test.
struct Probe {
    std::string name, code, blind, sharp;
    Words missed; // by the blind inputs
};

const std::string small = "reg.eax, reg.ecx, reg.edx = rand(1, 99), rand(100, 199), rand(200, 299)";
const std::string any = "reg.eax, reg.ecx, reg.edx = word(), word(), word()";
const std::string exact = "x87(2 * rand(3, 99), 2)", inexact = "x87(real(-9, 9) / 3, real(-999, 999))";

// clang-format off
const std::vector<Probe> probes{
    {"carry", "add eax, ecx\n adc edx, 1", small, any, {"carry adc"}},
    {"order", "cmp eax, ecx\n setl dl", small, any + " if chance(0.1) then reg.ecx = reg.eax end",
     {"threshold setl", "signedness setl"}},
    {"shift", "sar edx, 4", small, any, {"signedness sar"}},
    {"masked", "and eax, 0xff00\n mov ecx, eax\n sar ecx, 4\n movzx edx, cx", any, any, {}},
    // No input could show the faults that these four seem to invite, so none of them is planted.
    {"unneeded", "sar eax, 13\n jecxz .on\n inc edx\n.on: and eax, 0x3ff", "reg.eax, reg.ecx = rand(0, 1 << 30), rand(0, 1)",
     "reg.eax, reg.ecx = word(), rand(0, 1)", {}},
    {"joined", "xor eax, eax\n jecxz .on\n mov al, dl\n.on: add eax, eax\n shr eax, 1", "reg.ecx = rand(0, 1)",
     "reg.ecx = rand(0, 1)", {}},
    {"dead", "mov ecx, edx\n mov ecx, eax", any, any, {}},
    {"least", "cmp eax, ecx\n jle .on\n mov eax, ecx\n.on:", any, any, {}},
    // These look like them, but a shifted-in bit is kept, a sign can come by one way, and the two moves differ.
    {"needed", "sar eax, 23\n and eax, 0x3ff", "reg.eax = rand(0, 1 << 30)", any, {"signedness sar"}},
    {"one_way", "and eax, 0xff\n jecxz .on\n mov eax, edx\n.on: sar eax, 1", "reg.ecx, reg.edx = rand(0, 1), rand(1, 99)",
     "reg.ecx = rand(0, 1)", {"signedness sar"}},
    {"other", "cmp eax, ecx\n jle .on\n mov eax, edx\n.on:", "reg.eax, reg.ecx = word() | 1, word() & ~1",
     any + " if chance(0.1) then reg.ecx = reg.eax end", {"threshold jle"}},
    {"mask", "and eax, 0xf", "reg.eax = 2 * rand(0, 99)", any, {"constant and"}},
    {"widen", "movsx ecx, al", small, any, {"signedness movsx"}},
    {"product", "imul ecx", small, any, {"signedness imul"}},
    {"quotient", "cdq\n idiv ecx", small, "reg.eax, reg.ecx = rand(-999, 999), rand(2, 9)",
     {"signedness cdq", "signedness idiv"}},
    {"convert", "push eax\n fild dword [esp]\n pop ecx", small, any, {"signedness fild"}},
    {"store", "mov [0x4f0000], eax", "reg.eax = 0", any, {"skipped mov"}},
    {"divide", "fdiv st0, st1", exact, inexact, {"precision fdiv", "single fdiv"}},
    {"subtract", "fsub st0, st1", "x87(3, 3)", inexact, {"swapped fsub", "precision fsub", "single fsub"}},
    {"compare", "fcom st1", "x87(3, 3)", inexact, {"swapped fcom"}},
    {"whole", "frndint", exact, inexact, {"rounding frndint"}},
    {"integer", "fistp dword [0x4f0000]", exact, inexact, {"rounding fistp"}},
    {"single", "fstp dword [0x4f0000]", exact, inexact, {"rounding fstp"}},
    {"endless", ".again: dec eax\n jnz .again\n test ecx, ecx\n jnz .out\n inc edx\n.out:", small,
     "reg.eax, reg.ecx = rand(1, 9), rand(0, 1)", {"skipped inc"}},
};
// clang-format on

// Each as its kind and its instruction's mnemonic.
Words faults_of(const nlohmann::json& mutants) {
    Words faults;
    for (const auto& mutant : mutants) {
        const std::string text = mutant.at("disassembly");
        faults.push_back(mutant.at("fault").get<std::string>() + " " + text.substr(0, text.find(' ')));
    }
    return faults;
}

class Mutate : public ::testing::Test {
protected:
    Mutate() {
        std::string code;
        for (std::size_t i = 0; i < probes.size(); ++i)
            code += fmt::format("at_address {:#x}\nprobe{}:\n{}\nret\n", address_of(i), i, probes[i].code);
        assemble_pe(here / "probes.exe", code);
    }

    static std::size_t address_of(std::size_t probe) { return 0x401100 + 0x20 * probe; }

    void write_manifest(std::string Probe::* inputs) {
        std::string text = "[binary]\ncases = 200\n";
        for (std::size_t i = 0; i < probes.size(); ++i) {
            text += fmt::format("[routine.{}]\naddress = {:#x}\ninputs = '{}'\n", probes[i].name, address_of(i),
                                probes[i].*inputs);
        }
        here.write("routines.toml", text);
    }

    Workspace here;
};

TEST_F(Mutate, ListsExactlyTheFaultsThatBlindInputsMiss) {
    write_manifest(&Probe::blind);
    const Ran ran = here.podlift({"mutate", "probes.exe", "--html", "page.html"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    for (const Probe& probe : probes) {
        const auto& routine = ran.routine(probe.name);
        EXPECT_THAT(faults_of(routine.at("survivors")), UnorderedElementsAreArray(probe.missed)) << probe.name;
        EXPECT_EQ(routine.at("mutants"), routine.at("killed").get<std::size_t>() + probe.missed.size());
    }
    EXPECT_THAT(ran.output, ::testing::ContainsRegex("0x401102 +adc edx, [0x]*1 +carry .* no effect in 200 cases"));
    EXPECT_THAT(ran.output, HasSubstr("no case gets there"));
    EXPECT_THAT(here.read("page.html"), HasSubstr("carry survived: drops the carry; no effect in 200 cases"));
}

TEST_F(Mutate, SharpInputsKillThemAllWhateverTheJobs) {
    write_manifest(&Probe::sharp);
    const Ran ran = here.podlift({"mutate", "probes.exe", "--jobs", "1"});
    for (const Probe& probe : probes) {
        EXPECT_THAT(ran.routine(probe.name).at("survivors"), IsEmpty()) << probe.name;
        EXPECT_THAT(faults_of(ran.routine(probe.name).at("kills")), IsSupersetOf(probe.missed)) << probe.name;
    }
    EXPECT_EQ(here.podlift({"mutate", "probes.exe", "--jobs", "3"}).report, ran.report);
}

TEST_F(Mutate, ALaterCallOfACaseCanKill) {
    write_manifest(&Probe::blind);
    here.edit("routines.toml", "reg.eax = 0", "reg.eax = 0 again() reg.eax = 5 again() reg.eax = 0");
    EXPECT_THAT(faults_of(here.podlift({"mutate", "probes.exe", "-r", "store"}).routine("store").at("kills")),
                Contains("skipped mov"));
}

TEST_F(Mutate, MarksEquivalentFaultsAndDoubtsWrongMarks) {
    write_manifest(&Probe::blind);
    here.edit("routines.toml", "[routine.carry]\n", R"([routine.carry]
equivalent = [{ address = 0x401102, fault = "carry", reason = "the sums are small" },
              { address = 0x401100, fault = "skipped", reason = "wrong" },
              { address = 0x401100, fault = "carry", reason = "stale" }]
)");
    const Ran ran = here.podlift({"mutate", "probes.exe", "-r", "carry"});
    EXPECT_EQ(ran.routine("carry").at("equivalent"), 1);
    EXPECT_EQ(ran.routine("carry").at("killed"), 2);
    EXPECT_EQ(ran.routine("carry").at("survivors").at(0).at("equivalent"), "the sums are small");
    EXPECT_THAT(ran.output,
                HasSubstr("line 5 calls the fault 'skipped' at 0x401100 equivalent, but case 0 notices it"));
    EXPECT_THAT(ran.output, HasSubstr("line 6 calls the fault 'carry' at 0x401100 equivalent, but no such fault"));

    here.edit("routines.toml", "the sums are small", "");
    const Ran refused = here.podlift({"mutate", "probes.exe"});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.output, HasSubstr("routines.toml:4: an equivalent fault needs a reason"));
}

TEST_F(Mutate, APortThatIsWrongAlreadyKillsNothing) {
    write_manifest(&Probe::sharp);
    ASSERT_EQ(here.podlift({"lift", "probes.exe", "-r", "shift", "-o", "port"}).status, 0);
    here.edit("port/routines/shift.cpp", "sar(", "shr(");
    const Ran ran = here.podlift({"mutate", "probes.exe", "-r", "shift", "--port", "port"});
    EXPECT_EQ(ran.status, 1);
    EXPECT_EQ(ran.routine("shift").at("killed"), 0);
    EXPECT_THAT(ran.output, HasSubstr("differs without any planted fault, first at 0x401140"));
}

// Survivors ask for negative texture coordinates and lights, which the manifest lacks.
TEST(MutateKernels, KillsNearlyAllAndIgnoredPrecisionInEveryX87Kernel) {
    const Workspace here;
    const Ran ran = here.podlift({"mutate", kernels_exe(), "-m", manifest_for("kernels")});
    ASSERT_EQ(ran.status, 0) << ran.output;
    int mutants = 0, killed = 0;
    for (const auto& routine : ran.report.at("routines"))
        mutants += routine.at("mutants").get<int>(), killed += routine.at("killed").get<int>();
    EXPECT_GT(mutants, 150);
    EXPECT_GE(100 * killed, 95 * mutants) << ran.output;
    for (const char* kernel : {"span_persp", "transform_axis", "clip_edges"})
        EXPECT_THAT(faults_of(ran.routine(kernel).at("kills")), Contains(::testing::StartsWith("precision"))) << kernel;
}

} // namespace
} // namespace podlift::testing
