#include <gtest/gtest.h>
#include <png.h>

#include <filesystem>
#include <set>

#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

// As little-endian RGB 565. The example widens each channel in a way that this undoes.
std::string frame_of_picture(const std::filesystem::path& path) {
    png_image image{.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_file(&image, path.c_str()) == 0) return {};
    image.format = PNG_FORMAT_RGB;
    std::vector<png_byte> channels(PNG_IMAGE_SIZE(image));
    if (png_image_finish_read(&image, nullptr, channels.data(), 0, nullptr) == 0) return {};
    std::string frame;
    for (std::size_t i = 0; i < channels.size(); i += 3) {
        const unsigned pixel = channels[i] >> 3 << 11 | channels[i + 1] >> 2 << 5 | channels[i + 2] >> 3;
        frame += {static_cast<char>(pixel), static_cast<char>(pixel >> 8)};
    }
    return frame;
}

std::size_t colour_count(const std::string& frame) {
    std::set<std::string> colours;
    for (std::size_t i = 0; i < frame.size(); i += 2) colours.insert(frame.substr(i, 2));
    return colours.size();
}

// Lifts again with the example hand port, and then plants a change in that. It reuses the build that `here` has.
void expect_the_hand_port_to_draw_the_clouds(const Workspace& here, const std::string& expected) {
    std::filesystem::create_directory_symlink(source_dir() / "pod", here / "pod");
    here.write("span_cloud.c", here.read(source_dir() / "examples/hand_port/span_cloud.c"));
    here.write("hand.toml", here.read(source_dir() / "routines.toml"));
    here.edit("hand.toml", "[routine.span_cloud]\n", "[routine.span_cloud]\nhand_port = 'span_cloud.c'\n");
    const Ran lifted = here.podlift({"lift", standin(), "-m", "hand.toml", "-o", "port"});
    ASSERT_EQ(lifted.status, 0) << lifted.output;

    const auto drawn_frame = [&] {
        const Ran built = here.run({"cmake", "--build", "build", "--target", "scene"});
        EXPECT_EQ(built.status, 0) << built.output;
        EXPECT_EQ(here.run({"build/scene/scene", "hand.png"}).status, 0);
        return frame_of_picture(here / "hand.png");
    };
    EXPECT_TRUE(drawn_frame() == expected);
    here.edit("span_cloud.c", "out + 4, two_pixels(", "out + 4, ~two_pixels(");
    const std::string changed = drawn_frame();
    EXPECT_EQ(changed.size(), expected.size());
    EXPECT_FALSE(changed == expected);
}

TEST(Scene, ThePortAloneDrawsTheFrameThatUnicornDraws) {
    const Workspace here;
    const std::string build_type = wants_long_tests() ? "Release" : "None";
    for (const Words& command :
         std::vector<Words>{{podlift_program(), "lift", standin(), "-o", "port"},
                            {"cmake", "-S", source_dir() / "tests/pod/frames", "-B", "build", "-G", "Ninja",
                             "-DPORT=" + (here / "port").string(), "-DCMAKE_BUILD_TYPE=" + build_type,
                             "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=40"},
                            {"cmake", "--build", "build"},
                            {"build/scene/scene", "scene.png"},
                            {"build/frames", "unicorn", "0x27f", "unicorn-53"},
                            {"build/frames", "unicorn", "0x37f", "unicorn-64"},
                            {"build/frames", "port", "0x37f", "port-64"}}) {
        const Ran ran = here.run(command);
        ASSERT_EQ(ran.status, 0) << ran.output;
    }

    // Compared without printing 600 KB.
    const std::string expected = here.read("unicorn-53");
    ASSERT_EQ(expected.size(), 640U * 480 * 2);
    EXPECT_GT(colour_count(expected), 500U);
    EXPECT_TRUE(frame_of_picture(here / "scene.png") == expected);
    EXPECT_TRUE(here.read("port-64") == here.read("unicorn-64"));
    EXPECT_TRUE(frame_of_picture(source_dir() / "docs/scene.png") == expected) << "docs/scene.png is out of date";

    expect_the_hand_port_to_draw_the_clouds(here, expected);
}

} // namespace
} // namespace podlift::testing
