#include <gmock/gmock.h>
#include <png.h>

#include <array>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using Colour = std::array<unsigned char, 3>;

struct Picture {
    unsigned width = 0, height = 0;
    std::vector<Colour> pixels;

    Colour at(unsigned x, unsigned y) const { return pixels.at(y * width + x); }
};

constexpr Colour black{0, 0, 0}, marked{255, 32, 32};

// One routine paints the second row's second dword, and never takes its branch.
class Html : public ::testing::Test, public Workspace {
protected:
    static void SetUpTestSuite() {
        lifted = std::make_unique<Workspace>();
        assemble_pe(*lifted / "paint.exe", R"(
            mov eax, 0x07e0f800
            test edi, edi
            jz never
            mov [edi+20], eax
            ret
        never:
            neg eax
            ret)");
        lifted->write("routines.toml", "routine.paint.address = 0x401000");
        ASSERT_EQ(lifted->podlift({"lift", "paint.exe", "-o", "port"}).status, 0);
        lifted->edit("port/routines/paint.cpp", "0x7e0f800", "0x7e0001f", "at(0x401000)");
    }
    static void TearDownTestSuite() { lifted.reset(); }

    void declare(const std::string& frame) const {
        write("routines.toml",
              "[routine.paint]\naddress = 0x401000\ncases = 3\n"
              "inputs = '''reg.edi = buffer(64) fill(reg.edi, 64, 0)\n" +
                  frame + "'''");
    }

    Ran command(const std::string& name, Words more) const {
        more.insert(more.begin(), {name, *lifted / "paint.exe", "--html", "page.html"});
        return podlift(more);
    }
    Ran fuzz_wrong_port() const { return command("fuzz", {"--port", *lifted / "port"}); }
    std::string page() const { return read("page.html"); }

    std::vector<Picture> pictures() const {
        const std::string text = page(), prefix = "data:image/png;base64,";
        std::vector<Picture> found;
        for (std::size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
            at += prefix.size();
            write("picture.txt", text.substr(at, text.find('"', at) - at));
            const Ran decoded = run({"base64", "-d", "picture.txt"});
            EXPECT_EQ(decoded.status, 0);
            png_image image{.version = PNG_IMAGE_VERSION};
            EXPECT_TRUE(png_image_begin_read_from_memory(&image, decoded.output.data(), decoded.output.size()));
            image.format = PNG_FORMAT_RGB;
            Picture& picture = found.emplace_back(Picture{image.width, image.height});
            picture.pixels.resize(std::size_t{image.width} * image.height);
            EXPECT_TRUE(png_image_finish_read(&image, nullptr, picture.pixels.data(), 0, nullptr));
        }
        return found;
    }

    std::vector<Colour> colours_at(unsigned x, unsigned y) const {
        std::vector<Colour> colours;
        for (const Picture& picture : pictures()) colours.push_back(picture.at(x, y));
        return colours;
    }

    static inline std::unique_ptr<Workspace> lifted;
};

TEST_F(Html, ShowsVerdictAndCoverage) {
    declare("");
    ASSERT_EQ(command("fuzz", {"--no-search"}).status, 0);
    const std::string first = page();
    EXPECT_THAT(first, HasSubstr(R"(paint</a></td><td class="good">match</td>)"));
    EXPECT_THAT(first, HasSubstr("5/7 (71%)"));
    EXPECT_THAT(first, ContainsRegex("neg eax[^\n]*not reached"));
    EXPECT_THAT(first, Not(ContainsRegex("test edi, edi[^\n]*not reached")));
    for (const char* outside : {"<script", "<link", "http:", "https:"}) EXPECT_THAT(first, Not(HasSubstr(outside)));

    command("fuzz", {"--no-search", "--jobs", "1"});
    EXPECT_EQ(page(), first);
}

TEST_F(Html, ShowsTheBisectionAndRgb565) {
    declare("frame('screen', reg.edi, 6, 3, 'rgb565', 16)");
    ASSERT_EQ(fuzz_wrong_port().status, 1);
    EXPECT_THAT(page(), HasSubstr(R"(<tr class="bad"><td>0x401000</td>)"));
    EXPECT_THAT(page(), HasSubstr("<td>eax</td><td>0x07e0f800</td><td>0x07e0001f</td>"));
    EXPECT_THAT(page(), HasSubstr("routines/paint.cpp:"));
    EXPECT_THAT(page(), HasSubstr("1 of 18. The first is at x = 2, y = 1: 0xf800 was expected, and it is 0x1f"));
    EXPECT_EQ(pictures().at(0).width, 6U);
    EXPECT_EQ(pictures().at(0).height, 3U);
    EXPECT_THAT(colours_at(2, 1), ElementsAre(Colour{255, 0, 0}, Colour{0, 0, 255}, marked));
    EXPECT_THAT(colours_at(3, 1), ElementsAre(Colour{0, 255, 0}, Colour{0, 255, 0}, Not(marked)));
    EXPECT_THAT(colours_at(2, 0), ElementsAre(black, black, black));
}

TEST_F(Html, StretchesAFrameOfFewRows) {
    declare("reg.edi = buffer(3840) frame('rows', reg.edi, 640, 3, 'rgb565')");
    ASSERT_EQ(fuzz_wrong_port().status, 1);
    EXPECT_THAT(page(), HasSubstr("aspect-ratio: 1280 / 48"));
    EXPECT_THAT(page(), HasSubstr("The case was shrunk"));
}

TEST_F(Html, ListsAutomaticInputs) {
    ASSERT_EQ(command("fuzz", {"--address", "0x401000", "--cases", "9"}).status, 0);
    EXPECT_THAT(page(), HasSubstr("<pre>automatic inputs:\n  pointer: edi"));
}

TEST_F(Html, DrawsRgb555AndEightBits) {
    declare("frame('high', reg.edi, 8, 4, 'rgb555') frame('low', reg.edi, 16, 4, '8bit')");
    ASSERT_EQ(fuzz_wrong_port().status, 1);
    const std::vector<Picture> drawn = pictures();
    ASSERT_EQ(drawn.size(), 6U);
    EXPECT_EQ(drawn[0].at(2, 1), (Colour{247, 0, 0})); // 0xf800 is 1 11110 00000 00000
    EXPECT_EQ(drawn[0].at(3, 1), (Colour{8, 255, 0})); // 0x07e0 is 0 00001 11111 00000
    EXPECT_EQ(drawn[3].at(5, 1), (Colour{0xf8, 0xf8, 0xf8}));
    EXPECT_EQ(drawn[4].at(4, 1), (Colour{0x1f, 0x1f, 0x1f}));
    EXPECT_EQ(std::ranges::count(drawn[5].pixels, marked), 2);
}

TEST_F(Html, SavedCasesAndFixturesKeepTheirFrames) {
    declare("frame('screen', reg.edi, 6, 3, 'rgb565', 16)");
    const std::string saved =
        command("fuzz", {"--port", *lifted / "port", "--no-shrink"}).routine("paint")["mismatch"]["case"];
    const std::vector<Colour> wanted = colours_at(2, 1);
    ASSERT_EQ(wanted.size(), 3U);
    ASSERT_EQ(podlift({"export", *lifted / "paint.exe", "-o", "fixtures"}).status, 0);

    declare("");
    ASSERT_EQ(command("bisect", {"--port", *lifted / "port", "--case", saved}).status, 1);
    EXPECT_THAT(page(), HasSubstr("podlift bisect"));
    EXPECT_EQ(colours_at(2, 1), wanted);
    ASSERT_EQ(command("replay", {"--port", *lifted / "port", "fixtures"}).status, 1);
    EXPECT_THAT(page(), HasSubstr("podlift replay"));
    EXPECT_EQ(colours_at(2, 1), wanted);
}

TEST_F(Html, KeepsNamesAsText) {
    declare("frame('<u>\"frame\"', reg.edi, 6, 3, 'rgb565')");
    write("routines.toml", read("routines.toml") + R"(
        guesses = ["<u>&amp;"]
        [routine."<u>name"]
        address = 0x401000
        lift_only = "<u>reason")");
    std::filesystem::copy(*lifted / "paint.exe", *this / "<u>.exe");
    ASSERT_EQ(podlift({"fuzz", "<u>.exe", "--port", *lifted / "port", "--html", "page.html"}).status, 1);
    EXPECT_THAT(page(), Not(HasSubstr("<u>")));
    for (const char* rest : {".exe", "name", "reason", "&#34;frame&#34;", "&#38;amp;"})
        EXPECT_THAT(page(), HasSubstr(std::string("&#60;u&#62;") + rest));
}

TEST_F(Html, RefusesFramesThatAreNone) {
    for (const auto& [call, problem] : std::vector<std::pair<std::string, std::string>>{
             {"frame('a', reg.edi, 4, 4, 'rgb888')", "rgb565, rgb555 or 8bit, not 'rgb888'"},
             {"frame('a', reg.edi, 0, 4, '8bit')", "width and height must be from 1"},
             {"frame('a', reg.edi, 4, 4, 'rgb565', 7)", "pitch must be from 8"},
             {"frame('a', reg.edi, 640, 480, 'rgb565')", "unmapped memory"}}) {
        declare(call);
        const Ran real = command("fuzz", {"--no-fallback"});
        EXPECT_EQ(real.status, 3) << call;
        EXPECT_THAT(real.output, HasSubstr(problem));
        EXPECT_THAT(real.output, HasSubstr("routines.toml:5"));
    }
}

TEST_F(Html, AFrameIsAWatchAndYieldsItsNameToAGlobal) {
    const auto status_for = [&](const std::string& frame, const std::string& rest) {
        declare(frame);
        write("routines.toml", read("routines.toml") + "\n" + rest);
        return command("fuzz", {}).status;
    };
    EXPECT_EQ(status_for("frame('a', reg.edi, 8, 2, 'rgb565')", "expect = [{changed = 'a'}]"), 0);
    EXPECT_EQ(status_for("frame('a', reg.edi, 8, 1, 'rgb565')", "expect = [{changed = 'a'}]"), 3);
    EXPECT_EQ(status_for("u32[frame] = 1", "[globals]\nframe = 0x4f0000"), 0);
}

} // namespace
} // namespace podlift::testing
