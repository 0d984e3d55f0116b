#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto guarded = "test ecx, ecx | jz .out | times 10 inc eax | .out: ret";
constexpr auto divides = "mov [esi], eax | xor edx, edx | div ecx | ret";
constexpr auto paints = "test eax, eax | jz .out | mov [edi], eax | .out: ret";
constexpr auto paint_inputs =
    "reg.edi = buffer(4); watch('frame', reg.edi, 4); reg.eax = chance(0.3) and rand(1, 9) or 0";

TEST(Verdicts, AgreeingOnNothingIsNoMatch) {
    const Workspace here;
    write_guest(here, {{"listed", divides, "reg.esi, reg.ecx = buffer(4), 0", "faults = [0x401004]"},
                       {"unlisted", divides, "reg.esi, reg.ecx = buffer(4), 0"},
                       {"wild", divides, "reg.esi = 8", "guesses = ['esi is a number']"},
                       {"leaves", guarded, "reg.ecx = 0", "search = false"},
                       {"stays", guarded, "reg.ecx = 1"},
                       {"endless", ".again: jmp .again", "", "budget = 1000"},
                       {"idle", paints, paint_inputs, "expect = [{ changed = 'frame', at_least = 90 }]"},
                       {"busy", paints, paint_inputs,
                        "expect = [{ changed = 'frame', at_least = 10, at_most = 50 }, { nonzero = 'al' }]"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-fallback"});
    EXPECT_EQ(ran.status, 3);
    for (const char* name : {"unlisted", "wild", "leaves", "endless", "idle"})
        EXPECT_EQ(ran.verdict(name), "inconclusive") << name;
    for (const char* name : {"listed", "stays", "busy"}) EXPECT_EQ(ran.verdict(name), "match") << name;
    EXPECT_EQ(ran.routine("listed")["returned"], 0);
    EXPECT_EQ(ran.routine("leaves")["covered"], 3);
    EXPECT_EQ(ran.routine("leaves")["instructions"], 13);
    EXPECT_THAT(ran.output, HasSubstr("100 ended in divide error at 0x401104"));
    EXPECT_THAT(ran.output, HasSubstr("get past `jz 0x40130e` at 0x401302"));
    EXPECT_THAT(ran.output, HasSubstr("raise `budget`"));
    EXPECT_THAT(ran.output, HasSubstr("the entry guesses: esi is a number"));
}

TEST(Verdicts, OneBadEntryLeavesTheOthersRunning) {
    const Workspace here;
    write_guest(here,
                {{"good", "inc eax | ret"},
                 {"newer", "test eax, 7 | jnz .out | xorps xmm0, xmm0 | .out: ret"},
                 {"bad_lua", "ret", "\nlocal x = 1\nreg.eax = x + missing"},
                 {"checked", "ret", "", "setup = 'check(u32[0x4f0000] ~= 0, \"the table is empty\")'"},
                 {"unread", "ret", "", "lift_only = 'its registers are not known'"}},
                "[routine.absent]\naddress = 0x480000\n[routine.unnamed]\nsymbol = 'nothing'\n");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-fallback"});
    EXPECT_EQ(ran.status, 3);
    EXPECT_EQ(ran.verdict("good"), "match");
    for (const char* name : {"newer", "bad_lua", "checked"}) EXPECT_EQ(ran.verdict(name), "error") << name;
    for (const char* name : {"unread", "absent", "unnamed"}) EXPECT_EQ(ran.verdict(name), "skipped") << name;
    EXPECT_THAT(ran.output, HasSubstr("`xorps xmm0, xmm0` at 0x401107"));
    EXPECT_THAT(ran.output, HasSubstr("routines.toml:15:"));
    EXPECT_THAT(ran.output, HasSubstr("the table is empty"));

    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "good", "-r", "absent"}).status, 0);
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "absent"}).status, 3) << "nothing ran";
}

TEST(Verdicts, UndefinedFlagsAreNotComparedButDefinedOnesAre) {
    const Workspace here;
    write_guest(here, {{"leaves_them", "mul ecx | ret"},
                       {"saves_them", "mul ecx | pushfd | add ebx, 1 | popfd | ret"},
                       {"reads_one", "mul ecx | jz .on | .on: ret"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--oracle", "native"});
    EXPECT_EQ(ran.status, 0) << ran.output;

    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/saves_them.cpp", "eax, ecx);", "eax, ecx); flags.cf = !flags.cf;");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--port", "port"}).routine("saves_them")["mismatch"]["address"],
              "0x401100");
}

// objdump -p lists _close among the DLL's imports, and zlib's gzclose_r calls it for a file that is being read.
TEST(Stubs, AreAskedForByTheImportsName) {
    const Workspace here;
    const std::string entry = R"([routine.gzclose_r]
symbol = "gzclose_r"
coverage = 0
cases = 4
inputs = '''
local file, reading = buffer(256), 7247
put(file, string.rep("\0", 256))
put(file + 12, string.pack("<i4", reading))
stack(file)
'''
)";
    here.write("routines.toml", entry);
    const Ran ran = here.podlift({"fuzz", zlib_dll, "--no-fallback", "--quick"});
    EXPECT_THAT(ran.output, HasSubstr("4 ended in the import _close. Give it a stub with [import._close]"));
    EXPECT_EQ(ran.routine("gzclose_r").at("faults").at(0).at("import"), "_close");
    EXPECT_EQ(here.podlift({"run", zlib_dll, "--engine", "unicorn"}).routine("gzclose_r").at("import"), "_close");

    here.write("routines.toml", entry + "[import._close]\n");
    EXPECT_EQ(here.podlift({"fuzz", zlib_dll, "--quick"}).verdict("gzclose_r"), "match");
}

TEST(Stubs, RecordTheirArgumentsAndTheMemoryBehindThem) {
    const Workspace here;
    // The caller erases what it passed, so only the record can show a difference.
    write_guest(here,
                {{"caller",
                  "mov [esi + 4], ebx | mov eax, esi | mov dl, 2 | push ecx | call callee | and dword [esi + 4], 0 | "
                  "mov ebx, eax | ret",
                  "reg.esi = buffer(8)", "stubs = ['callee']"},
                 {"callee", "mov eax, [0] | ret 4", "", "lift_only = 'it is stubbed'"}},
                "[stub.callee]\nreturns = 5\npops = 4\nstack = 1\nmemory = [{ at = 'eax', size = 4, times = 'dl' }]\n");
    for (const char* oracle : {"unicorn", "native"})
        EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--oracle", oracle}).verdict("caller"), "match");
    EXPECT_EQ(here.podlift({"run", "guest.exe", "-r", "caller"}).routine("caller")["registers"]["ebx"], "0x5");

    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/caller.cpp", "= ebx;", "= ebx + 1;");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port"});
    EXPECT_EQ(ran.routine("caller")["mismatch"]["address"], "0x401000") << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("callee: [eax + 0x4]"));
}

TEST(Sequences, EachSideCarriesItsOwnStateAndIsComparedAfterEveryCall) {
    const Workspace here;
    write_guest(here, {{"count", "add eax, [0x4f0000] | mov [0x4f0000], eax | ret",
                        "reg.eax = 1; again(); reg.eax = 2; again(); reg.eax = 4"}});
    for (const char* engine : {"lifted", "unicorn", "native"}) {
        EXPECT_EQ(here.podlift({"run", "guest.exe", "--engine", engine}).routine("count")["registers"]["eax"], "0x7")
            << engine;
    }
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/count.cpp", "= eax;", "= eax; ecx += eax == 3;");
    const auto mismatch =
        here.podlift({"fuzz", "guest.exe", "--port", "port", "--oracle", "native"}).routine("count")["mismatch"];
    EXPECT_EQ(mismatch["address"], "0x401006");
    EXPECT_EQ(mismatch["execution"], 2);
}

TEST(ReadOnlyBuffers, FaultOnEveryEngine) {
    const Workspace here;
    write_guest(here, {{"writes", "mov [esi], eax | ret", "reg.esi = buffer(4); readonly(reg.esi)"}});
    for (const char* engine : {"lifted", "unicorn", "native"}) {
        EXPECT_EQ(here.podlift({"run", "guest.exe", "--engine", engine}).routine("writes")["outcome"], "fault")
            << engine;
    }
}

} // namespace
} // namespace podlift::testing
