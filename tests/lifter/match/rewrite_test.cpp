#include <gmock/gmock.h>

#include "lifter/match/carry.hpp"
#include "support/files.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

class Rewrite : public ::testing::Test {
protected:
    Rewrite() {
        write_file(folder / "code.bin", std::string(12, '\x40') + "\xc3"); // inc eax, and ret
        image = load_image(folder / "code.bin", {.base = 0x401000, .raw = true});
    }

    // Empty if the text is no manifest.
    std::string carried(std::string_view text) const {
        write_file(folder / "old.toml", text);
        Manifest manifest;
        if (error_of([&] { manifest = read_manifest(folder / "old.toml"); }) != "no error") return "";
        return rewrite_manifest(manifest, match::carry(manifest, image, image), folder / "new.toml");
    }

    ScratchDir folder;
    Image image;
};

TEST_F(Rewrite, IsTheSameForAFileThatWasConvertedTwice) {
    const std::string clean = carried("[routine.a]\naddress = 0x401000\nsize = 1\n");
    EXPECT_THAT(clean, ::testing::HasSubstr("address = 0x401000"));
    EXPECT_EQ(carried("\xef\xbb\xbf\xef\xbb\xbf[routine.a]\r\r\naddress = 0x401000\r\r\nsize = 1\r\r\n"), clean);
}

TEST_F(Rewrite, MakesAManifestOfAnyManifest) {
    const std::string original = read_file(source_dir() / "tests/fuzzers/seeds/manifest.toml");
    u64 accepted = 0;
    for (u64 seed = 0; seed < rounds(500); ++seed) {
        const std::string text = carried(corrupt(original, seed));
        if (text.empty()) continue;
        ++accepted;
        write_file(folder / "new.toml", text);
        ASSERT_EQ(error_of([&] { read_manifest(folder / "new.toml"); }), "no error") << seed;
    }
    EXPECT_GT(accepted, 0U);
}

} // namespace
} // namespace podlift::testing
