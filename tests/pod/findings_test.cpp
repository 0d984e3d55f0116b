// What is known of POD's renderer, and a porter must not miss, shows on the stand-in too.
#include <gmock/gmock.h>

#include <map>

#include "support/types.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using Changes = std::map<Address, u8>;

constexpr Address image_end = 0x1000000;

nlohmann::json run_case(const std::string& routine, int index, const std::string& engine, const std::string& word) {
    return Workspace()
        .podlift({"run", standin(), "-r", routine, "--index", std::to_string(index), "--engine", engine, "--cw", word})
        .routine(routine);
}

Changes changed_bytes(const nlohmann::json& result) {
    Changes bytes;
    for (const auto& range : result.at("changes")) {
        Address address = std::stoul(range.at("address").get<std::string>(), nullptr, 0);
        const std::string hex = range.at("bytes");
        for (std::size_t i = 0; i < hex.size(); i += 2) bytes[address++] = std::stoi(hex.substr(i, 2), nullptr, 16);
    }
    return bytes;
}

// Without the kernel's scratch globals.
Changes drawn(int index, const std::string& engine, const std::string& word) {
    const Changes bytes = changed_bytes(run_case("span_textured_60", index, engine, word));
    return {bytes.lower_bound(image_end), bytes.end()};
}

TEST(PodFindings, TheTexturedKernelsPixelsChangeWithTheControlWord) {
    for (int index = 0; index < 8; ++index) {
        const Changes at_53_bits = drawn(index, "native", "0x27f"), at_64_bits = drawn(index, "native", "0x37f");
        if (at_53_bits == at_64_bits) continue;
        EXPECT_EQ(drawn(index, "lifted", "0x27f"), at_53_bits);
        EXPECT_EQ(drawn(index, "lifted", "0x37f"), at_64_bits);
        return;
    }
    FAIL() << "no case depended on the control word";
}

TEST(PodFindings, ZeroedScreenMapsAreInconclusive) {
    const Workspace here;
    std::filesystem::copy(pod_manifest(), here / "routines.toml");
    std::filesystem::create_directory_symlink(source_dir() / "pod", here / "pod");
    here.edit("routines.toml", "polygons.rows()", "polygons.rows() fill(map_x, 4096, 0) fill(map_y, 4096, 0)");

    const Ran ran = here.podlift({"fuzz", standin(), "-r", "fill_polygon_spans", "--cases", "50", "--no-fallback"});
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.verdict("fill_polygon_spans"), "inconclusive");
    EXPECT_EQ(ran.routine("fill_polygon_spans").at("returned"), 50);
    EXPECT_THAT(ran.output, HasSubstr("sets rising_side and falling_side itself")); // a guess
}

// In case 1 the two directions are equal. The routine has used its output as scratch by the time that it divides.
TEST(PodFindings, ADivideFaultIsMatchedWithWhatWasWrittenBeforeIt) {
    const nlohmann::json host = run_case("cloud_clip_edge", 1, "native", "0x27f");
    EXPECT_EQ(host.at("outcome"), "fault");
    EXPECT_EQ(host.at("registers").at("eip"), "0x48de30");

    const Changes written = changed_bytes(host);
    const Address output = std::stoul(host.at("registers").at("ebx").get<std::string>(), nullptr, 0);
    EXPECT_GE(std::distance(written.lower_bound(output), written.lower_bound(output + 12)), 9);

    for (const char* engine : {"lifted", "unicorn"}) {
        const nlohmann::json result = run_case("cloud_clip_edge", 1, engine, "0x27f");
        EXPECT_EQ(result.at("outcome"), "fault") << engine;
        for (const char* name : {"eip", "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi"}) {
            EXPECT_EQ(result.at("registers").at(name), host.at("registers").at(name)) << engine << ' ' << name;
        }
        EXPECT_EQ(changed_bytes(result), written) << engine;
    }
}

} // namespace
} // namespace podlift::testing
