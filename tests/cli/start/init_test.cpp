#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

TEST(Init, ListsTheExportsAndKeepsAManifestThatIsThere) {
    const Workspace here;
    EXPECT_THAT(here.podlift({"inspect", zlib_dll}).output, HasSubstr("`podlift init` writes a manifest"));
    const Ran ran = here.podlift({"init", zlib_dll});
    ASSERT_EQ(ran.status, 0) << ran.output;
    const Ran by_symbol = here.podlift({"inspect", zlib_dll, "-m", manifest_for("zlib1"), "-r", "crc32"});
    EXPECT_EQ(ran.routine("crc32")["address"], by_symbol.routine("crc32")["address"]);
    EXPECT_EQ(here.podlift({"fuzz", zlib_dll, "-r", "compressBound", "--cases", "20"}).status, 0);

    here.write("routines.toml", "# mine");
    EXPECT_EQ(here.podlift({"init", zlib_dll}).status, 2);
    EXPECT_EQ(here.read("routines.toml"), "# mine");
    EXPECT_THAT(here.podlift({"init", kernels_exe(), "-o", "other.toml"}).output, HasSubstr("--symbols"));
}

TEST(Init, KeepsEveryNameOfAnAddressAndTellsLabelsFromRoutines) {
    const Workspace here;
    write_guest(here, {{"draw", "xor eax, eax | .loop: inc eax | loop .loop | jmp helper"}, {"helper", "ret"}});
    here.write("list", "401000 T draw\n401000 T draw_fast\n401002 t again\n401002 draw.loop\n401100 t helper\n");
    const Ran ran = here.podlift({"init", "guest.exe", "--symbols", "list", "--force"});
    Words names;
    for (const auto& routine : ran.report.at("routines")) names.push_back(routine.at("name"));
    EXPECT_EQ(names, (Words{"draw", "draw_fast", "helper"}));
    EXPECT_THAT(here.read("routines.toml"), HasSubstr("# \"again\" = 0x401002"));
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--cases", "20"}).verdict("draw_fast"), "match");

    const Ran found = here.podlift({"init", "guest.exe", "--discover", "--force"});
    EXPECT_EQ(found.routine("sub_401000").at("address"), "0x401000");
    EXPECT_EQ(found.report.at("routines").size(), 2U);
}

TEST(Init, EveryKindOfListGivesTheSameManifest) {
    // NOLINTBEGIN(bugprone-suspicious-missing-comma): long lists take several lines
    const Words lists{"00401100 @G_Line@8\n0x401200 _Fade@12\n00401300 ?clip@@YAJ0@Z\n634dcc shade.table\n",
                      "\xef\xbb\xbf# a comment\r\n\r\n0X401100\t@G_Line@8\r\n401200   _Fade@12 # fades\r\n00401300 "
                      "?clip@@YAJ0@Z\r\n0x634DCC shade.table",
                      "00401100 T @G_Line@8\n00401200 t _Fade@12\n00401300 T ?clip@@YAJ0@Z\n00634dcc B shade.table\n   "
                      "      U memcpy\n",
                      R"("Name","Location","Type","Namespace"
"@G_Line@8","00401100","Function","Global"
"LAB_00401112","00401112","Instruction Label","a\b"
"_Fade@12","ram:00401200","Function","a\,b"
"param_1","Stack[0x4]","Parameter","Global"
"?clip@@YAJ0@Z","00401300","Function","Global"
"Sleep","External[ ? ]","External Function","KERNEL32.DLL"
"shade.table","00634dcc","Data Label","Global"
)",
                      "Functions\r\n\r\nLocation;Name\r\n401100;@G_Line@8\r\n401200;_Fade@12\r\n;\r\n401300;?clip@@"
                      "YAJ0@Z\r\n634dcc;shade.table\r\n",
                      R"( Preferred load address is 00400000
 Start         Length     Name                   Class
 0001:00000000 000ee000H .text                   CODE
  Address         Publics by Value              Rva+Base   Lib:Object
 0000:00000000       ___safe_se_handler_count   00000000     <absolute>
 0001:00000100       @G_Line@8                  00401100 f   line.obj
 0001:00000200       _Fade@12                   00401200 f i fade.obj
 0001:00000300       ?clip@@YAJ0@Z              00401300 f   clip.obj
 0003:00144dcc       shade.table                00634dcc     <common>
 entry point at        0001:00000000
)",
                      "Address        Symbol\n=======        ======\nModule: line.obj(line.c)\n0001:00000100* "
                      "@G_Line@8\n0001:00000200+ _Fade@12\n00401300s      ?clip@@YAJ0@Z\n0003:00144dcc  shade.table\n",
                      " .text          0x00401100      0x300 line.o\n                0x00401100                "
                      "@G_Line@8\n                0x00401200                _Fade@12\n"
                      "                0x00401300                ?clip@@YAJ0@Z\n                0x00401400             "
                      "   __end = .\n                0x00634dcc                shade.table\n"};
    // NOLINTEND(bugprone-suspicious-missing-comma)
    const Workspace here;
    for (const std::string& list : lists) {
        here.write("sýmbol list.txt", list);
        const Ran ran = here.podlift({"init", kernels_exe(), "--symbols", "sýmbol list.txt", "--force"});
        ASSERT_EQ(ran.status, 0) << list << ran.output;
        EXPECT_THAT(here.read("routines.toml"), ::testing::EndsWith(R"([globals]
shade_table = 0x634dcc

[routine."@G_Line@8"]
address = 0x401100
# fastcall: the first two dwords are in ecx and edx

[routine."_Fade@12"]
address = 0x401200
pops = 12 # stdcall

[routine."?clip@@YAJ0@Z"]
address = 0x401300
)")) << list;
    }
    EXPECT_EQ(here.podlift({"lift", kernels_exe(), "-o", "port"}).status, 0);

    here.write("open.csv", "Name,Location\r\"two\rlines\",00401100\r");
    EXPECT_THAT(here.podlift({"init", kernels_exe(), "--symbols", "open.csv", "--force"}).output,
                HasSubstr("open.csv:2: a quote"));
    here.write("bad.csv", "Name,Location\nfirst,00401100\nsecond,4.01E+05\n");
    EXPECT_THAT(here.podlift({"init", kernels_exe(), "--symbols", "bad.csv", "--force"}).output,
                HasSubstr("bad.csv:3: '4.01E+05'"));
}

// What a renderer built with Microsoft's compiler needs.
TEST(AnotherGame, EachNeedWorks) {
    const Workspace here;
    write_guest(here,
                {{"fastcall", "mov eax, [ecx] | add eax, edx | add eax, [esp + 4] | ret 4",
                  "reg.ecx = buffer(4); stack(word())", "uses = ['ecx', 'edx', 'stack0']\npops = 4"},
                 {"stdcall_floats", "fld dword [esp + 4] | fdiv dword [esp + 8] | ret 8",
                  "stack(string.pack('<ff', real(-9, 9), one(0.0, 0 / 0, real(-9, 9))))"},
                 {"behind_a_pointer", "call [0x4f0000] | ret | .kernel: inc eax | ret", "u32[0x4f0000] = 0x401207"},
                 {"exception_frame",
                  "push .handler | push dword [fs:0] | mov [fs:0], esp | inc eax | pop dword [fs:0] | pop ecx | ret | "
                  ".handler: ud2"},
                 {"split_in_two", "times 0x100 inc eax"},
                 {"second_half", "ret"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    for (const char* name : {"fastcall", "stdcall_floats", "behind_a_pointer", "exception_frame", "split_in_two"})
        EXPECT_EQ(ran.verdict(name), "match") << name;
    EXPECT_EQ(here.podlift({"inspect", "guest.exe"}).routine("fastcall")["corrections"].dump(), "[]");
}

} // namespace
} // namespace podlift::testing
