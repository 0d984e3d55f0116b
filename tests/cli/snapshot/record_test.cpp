#include "tests/cli/snapshot/game.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using Record = Game;

std::vector<nlohmann::json> lines_of(const std::string& text) {
    std::vector<nlohmann::json> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(nlohmann::json::parse(line));
    return lines;
}

TEST_F(Record, TakesTheStoppedThreadOfEveryKindOfDump) {
    process.control_word = 0xc7f;
    for (const DumpKind kind : dump_kinds) {
        write_dump(here / "dump", kind, process);
        const Ran ran = here.podlift({"record", "guest.exe", "--snapshot", "dump", "-o", "calls", "--force"});
        ASSERT_EQ(ran.status, 0) << ran.output;
        EXPECT_THAT(ran.output, HasSubstr("frame was called where thread 77 is stopped"));
        EXPECT_EQ(ran.routine("fill").at("calls"), 4);
        EXPECT_FALSE(std::filesystem::exists(here / "calls/first_colour.jsonl"));
        EXPECT_FALSE(leaks("calls"));

        // The last row has 13 pixels, and the patched step is 3.
        const nlohmann::json last = lines_of(here.read("calls/fill.jsonl")).at(4);
        EXPECT_EQ(last.at("registers").at("edi"), "0x20140060");
        EXPECT_EQ(last.at("x87").at("control"), "0xc7f");
        EXPECT_EQ(last.at("results").at(0).at("registers").at("eax"), "0x1527");
    }
    EXPECT_THAT(here.read("routines.learned.toml"), HasSubstr("patched = [0x401110]"));
    EXPECT_THAT(here.read("routines.learned.toml"), HasSubstr("[0x401100]"));
}

TEST_F(Record, PassesOverABreakpointAndCallsANamedRoutine) {
    process.store(0x401000, "\xcc");
    process.eip = 0x401001;
    write_dump(here / "at_breakpoint", DumpKind::minidump, process);
    EXPECT_EQ(
        here.podlift({"record", "guest.exe", "--snapshot", "at_breakpoint", "-o", "a"}).routine("fill").at("cases"), 4);

    process.eip = 0x401105;
    write_dump(here / "anywhere", DumpKind::minidump, process);
    const Ran lost = here.podlift({"record", "guest.exe", "--snapshot", "anywhere", "-o", "b"});
    EXPECT_EQ(lost.status, 2);
    EXPECT_THAT(lost.output, HasSubstr("they are at 0x401105, in guest.exe"));
    const Ran named =
        here.podlift({"record", "guest.exe", "--snapshot", "anywhere", "-r", "frame", "-o", "b", "--cases", "2"});
    EXPECT_EQ(named.routine("fill").at("cases"), 2) << named.output;

    const Ran with_inputs =
        here.podlift({"record", "guest.exe", "--snapshot", "anywhere", "-r", "first_colour", "-o", "b"});
    EXPECT_THAT(with_inputs.output, HasSubstr("with case 0 of its `inputs`"));
}

TEST_F(Record, KeepsTheCallsBeforeABadEndAndTheRecordingOfAnotherDump) {
    write_dump(here / "sound", DumpKind::core, process);
    ASSERT_EQ(here.podlift({"record", "guest.exe", "--snapshot", "sound", "-o", "calls"}).status, 0);
    const std::string first = here.read("calls/fill.jsonl");
    ASSERT_EQ(here.podlift({"record", "guest.exe", "--snapshot", "sound", "-o", "calls"}).status, 0);

    process.store_dword(rows + 24, 0x50000000);
    process.store_dword(world + 0x100, 1);
    write_dump(here / "broken", DumpKind::core, process);
    EXPECT_EQ(here.podlift({"record", "guest.exe", "--snapshot", "broken", "-o", "calls"}).status, 2);
    EXPECT_EQ(here.podlift({"export", "guest.exe", "-r", "fill", "-o", "calls"}).status, 2);
    EXPECT_EQ(here.read("calls/fill.jsonl"), first);

    const Ran ran = here.podlift({"record", "guest.exe", "--snapshot", "broken", "-o", "other"});
    EXPECT_EQ(ran.status, 3);
    EXPECT_THAT(ran.output, HasSubstr("it did not return"));
    EXPECT_EQ(ran.routine("fill").at("cases"), 2);
}

constexpr auto fill_in_c = R"(#include "runtime/hand_port.h"
void podlift_v1_fill(podlift_guest* guest) {
    for (; guest->ecx != 0; --guest->ecx, guest->edi += 2, guest->eax += 3) podlift_store_u16(guest, guest->edi, guest->eax);
}
)";

TEST_F(Record, ItsCallsAreFuzzedAndVariedButNotForAHandPort) {
    write_dump(here / "dump", DumpKind::core, process);
    ASSERT_EQ(here.podlift({"record", "guest.exe", "--snapshot", "dump", "-o", "calls"}).status, 0);
    std::filesystem::remove(here / "dump");
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran =
            here.podlift({"fuzz", "guest.exe", "-r", "frame", "-r", "fill", "--recorded", "calls", "--oracle", oracle});
        EXPECT_EQ(ran.status, 0) << ran.output;
        EXPECT_EQ(ran.routine("fill").at("recorded"), 4);
        EXPECT_GT(ran.routine("fill").at("varied"), 15);
    }

    // It is right for the recorded calls alone, since it has their step built in and takes a count to be positive.
    here.write("fill.c", fill_in_c);
    here.edit("routines.toml", "[routine.fill]", "[routine.fill]\nhand_port = 'fill.c'\nscratch = ['flags']");
    here.edit("routines.toml", "[binary]", "[binary]\nrecorded = 'calls'");
    const Ran by_hand = here.podlift({"fuzz", "guest.exe", "-r", "fill"});
    EXPECT_EQ(by_hand.verdict("fill"), "match") << by_hand.output;
    EXPECT_EQ(by_hand.routine("fill").at("varied"), 0);
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "fill", "--search"}).verdict("fill"), "mismatch");

    // Only the third row has 12 pixels.
    here.edit("fill.c", "    for (;", "    if (guest->ecx == 12) guest->eax ^= 0x8000;\n    for (;");
    const Ran replayed = here.podlift({"replay", "guest.exe", "calls/fill.jsonl"});
    EXPECT_THAT(replayed.output, HasSubstr("screen: 12 of the 46 written pixels differ, all from the call on line 4."));
}

} // namespace
} // namespace podlift::testing
