#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "lifter/emit/written_text.hpp"
#include "lifter/image/image.hpp"
#include "support/sha256.hpp"
#include "tests/cli/folder/building.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct Sample {
    std::string name;
    fs::path binary;
    std::string manifest;
    lifter::LoadOptions load = {};
};

// Writes the areas of the image that its first argument names, as the port's loader makes them.
constexpr auto dumper = R"(
#include <sys/mman.h>

#include <cstdio>
#include <map>

#include "runtime/image.cpp"
@IMAGES@
int main(int, char** arguments) try {
    const std::map<std::string, const podlift::Image*> images{@TABLE@};
    const podlift::Image& image = *images.at(arguments[1]);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    auto* const base = static_cast<podlift::u8*>(mmap(nullptr, 1ULL << 32, PROT_READ | PROT_WRITE, flags, -1, 0));
    lay_out(image, arguments[2], base);
    constexpr unsigned heap_size = 256 << 20;
    std::FILE* const dump = std::fopen("dump", "wb");
    for (const auto& area : std::span(image.areas, image.area_count)) {
        if (area.address < 0xfd000000 && area.size != heap_size) std::fwrite(base + area.address, 1, area.size, dump);
    }
} catch (const podlift::ImageError& error) {
    std::printf("%s: %s", error.kind == podlift::ImageError::Kind::missing ? "missing" : "other", error.what());
    return 1;
})";

class ExternalImage : public ::testing::Test {
protected:
    void lift(const Sample& sample, const Words& more = {"--external-image"}) const {
        here.write(sample.name + ".toml", sample.manifest);
        Words command{"lift", sample.binary, "-m", sample.name + ".toml", "--name", sample.name, "-o", sample.name};
        command.insert(command.end(), more.begin(), more.end());
        ASSERT_TRUE(succeeds(here.podlift(command)));
    }

    // Each image.cpp has the same names for its tables, so they get a suffix.
    void build_dumper(const std::vector<Sample>& samples) const {
        std::string images, table;
        for (const Sample& sample : samples) {
            for (const std::string name : {"areas", "chunks", "copies", "relocations", "file"})
                images += "#undef " + name + "\n#define " + name + " " + name + "_" + sample.name + "\n";
            images += "#include \"" + sample.name + "/image.cpp\"\n";
            table += "{\"" + sample.name + "\", &" + sample.name + "::image}, ";
        }
        images = "#include \"runtime/process.hpp\"\n" + images + "#undef areas\n";
        here.write("dumper.cpp", std::regex_replace(std::regex_replace(dumper, std::regex("@IMAGES@"), images),
                                                    std::regex("@TABLE@"), table));
        ASSERT_TRUE(succeeds(here.run({"g++", "-std=c++20", "-I", samples[0].name, "dumper.cpp", "-o", "dumper"})));
    }

    // Whether a file of the folder has 16 bytes of the binary that are not trivial, as they are or in a C++ literal.
    bool holds_data_of(const Sample& sample) const {
        constexpr std::size_t length = 16;
        const std::string binary = here.read(sample.binary);
        std::unordered_set<std::string_view> runs;
        for (std::size_t i = 0; i + length <= binary.size(); i += length / 2) {
            const std::string_view run = std::string_view(binary).substr(i, length);
            const bool is_text = std::ranges::all_of(run, [](char c) { return c >= ' ' && c <= '~'; });
            if (!is_text && std::set(run.begin(), run.end()).size() > length * 3 / 4) runs.insert(run);
        }
        for (const auto& file : fs::recursive_directory_iterator(here / sample.name)) {
            const std::string text = file.is_regular_file() ? lifter::from_literal(here.read(file.path())) : "";
            for (std::size_t i = 0; i + length <= text.size(); ++i) {
                if (runs.contains(std::string_view(text).substr(i, length))) return true;
            }
        }
        return false;
    }

    Workspace here;
    const Sample zlib{"zlib", zlib_dll, "[routine.crc32]\nsymbol = 'crc32'\n"};
};

TEST_F(ExternalImage, IsTheLoadedBinaryForEachFormatAndBaseAndRefusesOtherFiles) {
    here.write("dump \"1\".bin", std::string("\x01\xd0\xc3\x00\x07", 5));
    const std::vector<Sample> samples{
        zlib,
        {"moved", zlib_dll, "[binary]\nbase = 0x12340000\n" + zlib.manifest, {.base = 0x12340000}},
        {"elf", libm_so, "[binary]\nbase = 0x30000000\n[routine.fabs]\nsymbol = 'fabs'\n", {.base = 0x30000000}},
        {"raw",
         here / "dump \"1\".bin",
         "[binary]\nformat = 'raw'\nbase = 0x401234\n[routine.f]\naddress = 0x401234\n",
         {.base = 0x401234, .raw = true}},
    };
    for (const Sample& sample : samples) ASSERT_NO_FATAL_FAILURE(lift(sample));
    ASSERT_NO_FATAL_FAILURE(build_dumper(samples));
    for (const Sample& sample : samples) {
        std::string expected;
        for (const lifter::Segment& segment : lifter::load_image(sample.binary, sample.load).segments) {
            if (segment.address < lifter::import_area) expected.append(segment.bytes.begin(), segment.bytes.end());
        }
        ASSERT_TRUE(succeeds(here.run({"./dumper", sample.name, sample.binary})));
        EXPECT_TRUE(here.read("dump") == expected) << sample.name;
    }
    EXPECT_FALSE(holds_data_of(samples[1]));

    EXPECT_TRUE(succeeds(here.run({"./dumper", "raw", ""})));
    const std::string original = here.read(zlib_dll);
    EXPECT_THAT(here.run({"./dumper", "zlib", ""}).output,
                AllOf(HasSubstr("missing: zlib1.dll is missing"), HasSubstr(sha256(original))));
    EXPECT_THAT(here.run({"./dumper", "zlib", "."}).output, HasSubstr("missing: . is missing or cannot be read"));
    std::string changed = original;
    changed.back() ^= 1;
    for (const std::string& other : {changed, original + '\0', original.substr(0, 1000), std::string()}) {
        here.write("other.dll", other);
        EXPECT_THAT(here.run({"./dumper", "zlib", "other.dll"}).output, HasSubstr("other: other.dll is another build"));
    }
}

TEST_F(ExternalImage, TakesTheDataOutOfAFolderAndShowsItsImageCppToGit) {
    lift(zlib, {});
    EXPECT_TRUE(holds_data_of(zlib));
    lift(zlib);
    EXPECT_FALSE(holds_data_of(zlib));
    EXPECT_THAT(here.read("zlib/.gitignore"), Not(HasSubstr("\n/image.cpp")));

    lift(zlib, {});
    EXPECT_THAT(here.read("zlib/.gitignore"), HasSubstr("\n/image.cpp"));
    here.write("zlib/image.cpp", here.read("zlib/image.cpp") + "// Edited.\n");
    const Ran forced = here.podlift({"lift", zlib_dll, "-m", "zlib.toml", "-o", "zlib", "--external-image", "--force"});
    EXPECT_THAT(forced.output, HasSubstr("zlib/.podlift-saved/1/image.cpp is a copy of the binary's data"));
}

TEST_F(ExternalImage, FuzzChecksThatItIsThisBinarys) {
    const auto write_binary = [&](const std::string& value) {
        write_guest(here, {{"look_up", "mov eax, [.value] | ret | .value: dd " + value, "reg.ecx = 0"}});
    };
    const Words fuzz{"fuzz", "guest.exe", "--port", "port", "--jobs", "1"};
    write_binary("7");
    ASSERT_TRUE(succeeds(here.podlift({"lift", "guest.exe", "--external-image", "--name", "game", "-o", "port"})));
    EXPECT_TRUE(succeeds(here.podlift(fuzz)));

    write_binary("8");
    const Ran other = here.podlift(fuzz);
    EXPECT_EQ(other.verdict("look_up"), "error");
    EXPECT_THAT(other.output, HasSubstr("guest.exe is another build"));

    write_binary("7");
    here.edit("port/image.cpp", "{0x401000, 0x", "{0x401000, 1 + 0x", "copies[]");
    EXPECT_EQ(here.podlift(fuzz).verdict("look_up"), "mismatch");
}

} // namespace
} // namespace podlift::testing
