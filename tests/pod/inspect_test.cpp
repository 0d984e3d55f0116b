#include <gmock/gmock.h>

#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

TEST(PodInspect, NamesTheRegistersThatASwappedRoutineReallyTakes) {
    const Workspace here;
    const auto right = here.podlift({"inspect", standin(), "-r", "span_horizon"}).routine("span_horizon");
    EXPECT_THAT(right.at("uses").get<Words>(), UnorderedElementsAre("esi", "ecx", "edi"));
    EXPECT_THAT(right.at("corrections").get<Words>(), IsEmpty());

    const auto swapped =
        here.podlift({"inspect", standin("SWAPPED.EXE"), "-r", "span_horizon"}).routine("span_horizon");
    EXPECT_THAT(swapped.at("uses").get<Words>(), UnorderedElementsAre("ebx", "edx", "edi"));
    EXPECT_THAT(swapped.at("corrections").dump(), AllOf(HasSubstr("ebx"), HasSubstr("edx")));
}

TEST(PodInspect, AcceptsStackArgumentsThatAreReadThroughAPointer) {
    const Ran ran = Workspace().podlift({"inspect", standin(), "-r", "cloud_clip_edge"});
    EXPECT_THAT(ran.routine("cloud_clip_edge").at("corrections").get<Words>(), IsEmpty());
}

TEST(PodInspect, TakesNoSavedRegisterForAnArgumentOnceEspIsLost) {
    const Ran ran = Workspace().podlift({"inspect", standin(), "-r", "build_horizon"});
    EXPECT_THAT(ran.routine("build_horizon").at("corrections").get<Words>(), IsEmpty());
}

TEST(PodInspect, HoldsTheDocumentedSizeAgainstTheCode) {
    const Workspace here;
    here.write("routines.toml", "[routine.span_horizon]\naddress = 0x4d81ba\nsize = 400\nlift_only = 'no inputs'\n");
    EXPECT_THAT(here.podlift({"inspect", standin()}).output, HasSubstr("has 401 bytes, and the entry's size is 400"));
}

} // namespace
} // namespace podlift::testing
