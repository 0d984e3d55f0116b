#include "lifter/manifest/identity.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "support/files.hpp"
#include "tests/pod/standin.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;
using namespace std::string_view_literals;
using ::testing::ElementsAre;

TEST(PodIdentity, TheStandInPassesEveryCheckButIsNotTakenForTheGame) {
    const Identity identity = identify(read_manifest(pod_manifest()), load_image(standin()));
    EXPECT_EQ(identity.kind, Identity::Kind::other);
    EXPECT_EQ(identity.build, "podlift's stand-in");
    ASSERT_GE(identity.checks.size(), 12U);
    for (const CheckResult& check : identity.checks) EXPECT_TRUE(check.passed) << check.what << ": " << check.found;
}

TEST(PodIdentity, ABuildWithOtherAddressesFailsEveryCheck) {
    const Identity identity = identify(read_manifest(pod_manifest()), load_image(standin("RELINKED.EXE")));
    for (const CheckResult& check : identity.checks) EXPECT_FALSE(check.passed) << check.what;
}

// The stand-in plays the game: it is given the CPU check's instruction, and the manifest is given its hash.
class CpuCheck : public ::testing::TestWithParam<Address> {
protected:
    static Image with_cpu_check(std::string_view operand, const ScratchDir& dir) {
        constexpr Address code_address_less_offset = 0x401000 - 0x400;
        std::string file = read_file(standin());
        const std::string instruction = std::string("\xc7\x05\x00\x00\x60\x00"sv) + std::string(operand);
        file.replace(GetParam() - code_address_less_offset, instruction.size(), instruction);
        write_file(dir / "WINPOD.EXE", file);
        return load_image(dir / "WINPOD.EXE");
    }
};

TEST_P(CpuCheck, ACopyWithOnlyThatPatchIsAccepted) {
    const ScratchDir dir;
    Manifest manifest = read_manifest(pod_manifest());
    manifest.sha256 = with_cpu_check("\xff\0\0\0"sv, dir).sha256;

    const Identity patched = identify(manifest, with_cpu_check("\x04\0\0\0"sv, dir));
    EXPECT_EQ(patched.kind, Identity::Kind::patched);
    EXPECT_THAT(patched.patches, ElementsAre("no CPU check"));
    EXPECT_EQ(identify(manifest, with_cpu_check("\x05\0\0\0"sv, dir)).kind, Identity::Kind::other);
}

// The documented address may be the instruction's or its operand's.
INSTANTIATE_TEST_SUITE_P(Pod, CpuCheck, ::testing::Values(0x4a3e01, 0x4a3e01 - 6));

TEST(PodManifest, AnEntryEnteredThroughACallerTakesItsCases) {
    const Manifest manifest = read_manifest(pod_manifest());
    const RoutineEntry &caller = *manifest.find("cloud_clip_edge"), &callee = *manifest.find("vector_normalize");
    EXPECT_EQ(callee.inputs->text, "sky.cloud_edge()");
    EXPECT_EQ(callee.setup->text, caller.setup->text);
    EXPECT_EQ(callee.cases, 1317U);
    EXPECT_THAT(callee.faults, ElementsAre(0x423c2e, 0x48de30));
    EXPECT_EQ(callee.guesses, caller.guesses);
    EXPECT_TRUE(callee.expect.empty());
}

TEST(PodManifest, EveryEntryHasAGroupAndMayBeRun) {
    for (const RoutineEntry& entry : read_manifest(pod_manifest()).routines) {
        EXPECT_FALSE(entry.groups.empty()) << entry.name;
        EXPECT_FALSE(entry.lift_only.has_value()) << entry.name;
    }
}

} // namespace
} // namespace podlift::testing
