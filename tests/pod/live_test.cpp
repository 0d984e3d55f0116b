// The stand-in as a real 32-bit process.
#include <gmock/gmock.h>

#include <set>

#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

std::string frame_drawn_by(const std::string& executable) {
    const Ran ran = Workspace().run({standin("live_host"), standin(executable), "-"});
    EXPECT_EQ(ran.status, 0) << ran.output.substr(0, 200);
    return ran.output;
}

TEST(LiveHost, DrawsAFrameAndTheVariantDrawsTheSame) {
    const std::string frame = frame_drawn_by("WINPOD.EXE");
    ASSERT_EQ(frame.size(), 640U * 480 * 2);
    std::set<std::string> colours;
    for (std::size_t i = 0; i < frame.size(); i += 2) colours.insert(frame.substr(i, 2));
    EXPECT_GT(colours.size(), 200U);
    // Compared without printing 600 KB.
    EXPECT_TRUE(frame_drawn_by("VARIANT.EXE") == frame);
}

} // namespace
} // namespace podlift::testing
