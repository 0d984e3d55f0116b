#include <gmock/gmock.h>
#include <png.h>

#include <filesystem>
#include <regex>
#include <sstream>
#include <string>

#include "tests/cli/entry/cargo.hpp"
#include "tests/pod/standin.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

// A block that starts with a file's name in a comment is that file. The shell's blocks are run, in order.
TEST(EntryPointsPage, ItsExamplesPrintWhatItSays) {
    const Workspace here;
    std::istringstream page(here.read(source_dir() / "docs/entry-points.md"));
    std::string script = "set -e\nPATH=$0:$PATH\n";
    for (std::string fence; std::getline(page, fence);) {
        if (!fence.starts_with("```")) continue;
        std::string block;
        for (std::string line; std::getline(page, line) && line != "```";) block += line + "\n";
        if (fence == "```sh") {
            script += std::regex_replace(block, std::regex("(.*)# prints (.*)"), "test \"$$($1)\" = $2; echo seen");
        } else {
            const std::string first_line = block.substr(0, block.find('\n'));
            here.write(first_line.substr(first_line.find(' ') + 1), block);
        }
    }
    if (!wants_long_tests()) {
        script = std::regex_replace(script, std::regex("-B out"),
                                    "-B out -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0");
    }
    const Ran ran = here.run({"bash", "-c", script, build_dir()}, quick_cargo());
    ASSERT_TRUE(is_quiet_success(ran));
    EXPECT_THAT(ran.output, ::testing::EndsWith("seen\nseen\nseen\n"));
}

// The scene's own test holds this picture to the frame that the C++ example draws, and that Unicorn draws.
std::string picture_from_cpp() {
    png_image image{.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_file(&image, (source_dir() / "docs/scene.png").c_str()) == 0) return {};
    image.format = PNG_FORMAT_RGB;
    std::string channels(PNG_IMAGE_SIZE(image), '\0');
    if (png_image_finish_read(&image, nullptr, channels.data(), 0, nullptr) == 0) return {};
    return "P6 640 480 255\n" + channels;
}

TEST(RustScene, DrawsTheFrameOfTheCppSceneFromThePlayersFile) {
    const Workspace here;
    const fs::path example = source_dir() / "examples/scene/rust";
    fs::copy(example / "Cargo.toml", here / "Cargo.toml");
    fs::copy(example / "src", here / "src");
    ASSERT_EQ(here.podlift({"lift", standin(), "--external-image", "-o", "port"}).status, 0);
    ASSERT_TRUE(is_quiet_success(here.run({"cargo", "build", "--offline"}, quick_cargo())));

    ASSERT_TRUE(is_quiet_success(here.run({"target/debug/scene", standin(), "scene.ppm"})));
    // Compared without printing 900 KB.
    EXPECT_TRUE(here.read("scene.ppm") == picture_from_cpp());

    const Ran refused = here.run({"target/debug/scene", standin("RELINKED.EXE"), "other.ppm"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.output, ::testing::HasSubstr("RELINKED.EXE"));
}

} // namespace
} // namespace podlift::testing
