#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "lifter/manifest/manifest.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

struct Sample {
    std::string code, signature, expected;
};

Ran inspect(const std::vector<Sample>& samples) {
    const Workspace here;
    std::vector<GuestRoutine> routines;
    for (const Sample& sample : samples) {
        routines.push_back({"r" + std::to_string(routines.size()), sample.code, "",
                            "lift_only = 'unused'\nsignature = '" + sample.signature + "'"});
    }
    write_guest(here, routines);
    return here.podlift({"inspect", "guest.exe"});
}

TEST(InspectSignatures, ProposesOneThatItThenAccepts) {
    const std::vector<Sample> samples{
        {"movzx edx, dl | add eax, edx | add eax, ebx | add eax, [esp+4] | ret 8",
         "u32 @eax (u32 arg1 @eax, u8 arg2 @dl, u32 arg3 @ebx, u32 arg4 @stack0, u32 arg5 @stack1)"},
        {"mov [ecx], dx | ret", "void (u32 arg1 @ecx, u16 arg2 @dx)"},
        {"cmp dword [esp+8], 0 | setz al | ret", "u8 @al (u32 arg1 @stack0, u32 arg2 @stack1)"},
        {"fpatan | ret", "f64 @st0 (f64 arg1 @st0, f64 arg2 @st1)"},
        {"fld st0 | fchs | ret", "{f64 result1 @st0, f64 result2 @st1} (f64 arg1 @st0)"},
        {"ret", "void ()"}};
    const Ran ran = inspect(samples);
    for (std::size_t i = 0; i < samples.size(); ++i) {
        EXPECT_EQ(ran.routine("r" + std::to_string(i)).at("signature"), samples[i].signature);
        EXPECT_THAT(ran.output, HasSubstr("signature = \"" + samples[i].signature + "\""));
    }
    EXPECT_THAT(ran.output, HasSubstr("No entry needs correcting"));
}

TEST(InspectSignatures, SaysWhereOneContradictsTheCode) {
    const std::vector<Sample> samples{
        {"add eax, ebx | ret", "u32 (u32 a @eax)", "it reads ebx, where no argument is"},
        {"inc eax | ret", "u32 (u32 a @eax, u32 b @edx)", "it never reads edx, where 'b' is"},
        {"mov eax, [esp+8] | ret", "u32 (u32 a)", "it reads stack1, where no argument is"},
        {"mov eax, [esp+4] | ret 8", "u32 (u32 a)", "it pops 8 bytes, and the arguments on the stack have 4"},
        {"mov eax, 1 | ret", "u64 ()", "it never changes edx, where a result is"},
        {"faddp | ret", "f64 (f64 a @st0)", "it takes 2 from the x87's stack, not 1"},
        {"mov eax, 1 | ret", "f32 ()", "it leaves nothing in st0, where a result is"},
        {"fld1 | ret", "void ()", "it leaves a value in st0, where no result is"}};
    const Ran ran = inspect(samples);
    for (std::size_t i = 0; i < samples.size(); ++i)
        EXPECT_THAT(ran.routine("r" + std::to_string(i)).at("corrections").dump(), HasSubstr(samples[i].expected));
}

// Without their `inputs` no cases are tried, which is most of what `inspect` costs.
TEST(InspectSignatures, ThoseOfPodFitTheStandIn) {
    const Workspace here;
    std::string entries;
    int count = 0;
    for (const lifter::RoutineEntry& entry : lifter::read_manifest(pod_manifest()).routines) {
        if (!entry.signature) continue;
        ++count;
        entries += fmt::format("[routine.{}]\naddress = {:#x}\nsignature = '{}'\n", entry.name,
                               entry.address.value_or(0), entry.signature->text);
    }
    here.write("routines.toml", entries);
    EXPECT_GT(count, 30);
    EXPECT_THAT(here.podlift({"inspect", standin()}).output, HasSubstr("No entry needs correcting"));
    EXPECT_THAT(here.podlift({"inspect", standin("SWAPPED.EXE")}).output,
                HasSubstr("it never reads esi, where 'spans'"));
}

} // namespace
} // namespace podlift::testing
