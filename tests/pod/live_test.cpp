// The stand-in as a real 32-bit process.
#include <gmock/gmock.h>

#include <regex>
#include <set>
#include <sstream>

#include "support/spelling.hpp"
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

// POD's manifest with nothing but the names and the addresses, so that the port is the one that other tests build.
std::string manifest_without_inputs() {
    std::istringstream lines(Workspace().read(pod_manifest()));
    const std::regex kept(R"(\[.*|(address|symbol) = .*|\w+ = 0x[0-9a-f]{6}( .*)?|\w+ += \{ address.*)");
    std::string text;
    for (std::string line; std::getline(lines, line);) {
        if (std::regex_match(line, kept)) text += line + "\n";
    }
    return text;
}

TEST(LiveHost, ADumpAtItsSecondFrameGivesCasesForEveryRoutineReached) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const Workspace here;
    here.write("routines.toml", manifest_without_inputs());
    here.edit("routines.toml", "[binary]",
              "[binary]\nframes = \"frame('screen', u32[frame_ptr], 640, 480, 'rgb565')\"");
    const Ran dumped = here.run({"gdb", "-batch", "-ex", "starti", "-ex", "hbreak *0x49af38", "-ex", "continue", "-ex",
                                 "continue", "-ex", "gcore core", "--args", standin("live_host"), standin()});
    ASSERT_TRUE(std::filesystem::exists(here / "core")) << dumped.output;
    const Ran recorded = here.podlift(
        {"record", standin(), "--snapshot", "core", "-o", "calls", "--cases", wants_long_tests() ? "100" : "3"});
    ASSERT_EQ(recorded.status, 0) << recorded.output;
    EXPECT_GT(recorded.report.at("routines").size(), 60U);
    std::filesystem::remove(here / "core");

    // The recorded frame is the one that the processor drew.
    std::istringstream fixture(here.read("calls/draw_frame_views.jsonl"));
    nlohmann::json header, call;
    fixture >> header >> call;
    const std::string frame = frame_drawn_by("WINPOD.EXE");
    const std::size_t first = std::stoul(call.at("watches").at(0).at("address").get<std::string>(), nullptr, 0);
    std::size_t alike = 0, changed = 0;
    for (const auto& patch : call.at("results").at(0).at("changes")) {
        std::size_t offset = std::stoul(patch.at("address").get<std::string>(), nullptr, 0) - first;
        for (const u8 byte : parse_hex_bytes(patch.at("bytes").get<std::string>()).value_or(Bytes())) {
            changed += offset < frame.size();
            alike += offset < frame.size() && static_cast<u8>(frame[offset]) == byte;
            ++offset;
        }
    }
    EXPECT_GT(changed, frame.size() * 99 / 100);
    EXPECT_EQ(alike, changed);

    Words fuzz{"fuzz", standin(), "--recorded", "calls"};
    if (!wants_long_tests()) fuzz.insert(fuzz.end(), {"--cases", "1", "--no-search"});
    for (const auto& routine : recorded.report.at("routines")) fuzz.insert(fuzz.end(), {"-r", routine.at("name")});
    const Ran matched = here.podlift(fuzz);

    // Searches and variations take long, so they are kept for the routines that one frame covers too little of,
    // and for one that reads so little that many variations come near its return address.
    Words further{"fuzz", standin(), "--recorded", "calls", "--cases", "20", "-r", "fpu_chop"};
    for (const auto& routine : matched.report.at("routines")) {
        if (routine.at("verdict") != "match") further.insert(further.end(), {"-r", routine.at("name")});
    }
    EXPECT_LT(further.size(), 16U) << matched.output;
    const Ran varied = here.podlift(further);
    EXPECT_EQ(varied.status, 0) << varied.output;

    ASSERT_EQ(here.podlift({"lift", standin(), "-r", "span_horizon", "-o", "port"}).status, 0);
    here.edit("port/routines/span_horizon.cpp", "= adc(", "= add(");
    const Ran failed = here.podlift({"fuzz", standin(), "-r", "span_horizon", "--recorded", "calls", "--port", "port",
                                     "--no-search", "--no-shrink"});
    ASSERT_EQ(failed.verdict("span_horizon"), "mismatch") << failed.output;
    EXPECT_THAT(failed.routine("span_horizon").at("mismatch").at("disassembly"), ::testing::StartsWith("adc "));
}

} // namespace
} // namespace podlift::testing
