#include <gmock/gmock.h>

#include "tests/cli/c_library/guests.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// `copy_of` and `discard` get automatic inputs. `first_of` reads a block that its set-up has had allocated.
void write_allocating_guest(const Workspace& here) {
    link_dll(here, {"malloc", "memcpy", "free"}, R"(global copy_of, discard, first_of
copy_of: push dword [esp + 8] | call [slot(malloc)] | pop ecx | test eax, eax | jz .done
    push dword [esp + 8] | push dword [esp + 8] | push eax | call [slot(memcpy)] | add esp, 12 | .done: ret
discard: jmp [slot(free)]
first_of: mov eax, [esp + 4] | mov eax, [eax] | ret)");
    here.write("routines.toml", R"toml([binary]
cases = 60
[routine.copy_of]
symbol = "copy_of"
scratch = ["ecx", "edx", "flags"]
[routine.discard]
symbol = "discard"
[routine.first_of]
symbol = "first_of"
setup = 'local text = buffer(4); put(text, "abcd"); block = call("copy_of", {stack = {text, 4}}).eax'
inputs = "stack(block)"
)toml");
}

TEST(Bodies, AreFuzzedAndNamedButNotCounted) {
    const Workspace here;
    write_allocating_guest(here);
    for (const char* oracle : {"unicorn", "native"}) {
        const Ran ran = here.podlift({"fuzz", "guest.dll", "--oracle", oracle});
        EXPECT_EQ(ran.status, 0) << ran.output;
        EXPECT_EQ(ran.routine("copy_of").at("instructions"), 11);
        EXPECT_EQ(ran.routine("copy_of").at("callee_instructions"), 0);
        EXPECT_THAT(ran.routine("copy_of").at("assumes").dump(),
                    HasSubstr("own bodies for the imports malloc, memcpy,"));
        EXPECT_THAT(ran.routine("copy_of").at("assumes").dump(), Not(HasSubstr("made_up_memory")));
        EXPECT_THAT(ran.routine("first_of").at("assumes").dump(), Not(HasSubstr("c_library")));
    }
    const Ran ran = here.podlift({"run", "guest.dll", "-r", "first_of", "--engine", "unicorn"});
    EXPECT_EQ(ran.routine("first_of").at("registers").at("eax"), "0x64636261");

    ASSERT_EQ(here.podlift({"lift", "guest.dll", "-o", "port"}).status, 0);
    here.edit("port/routines/copy_of.cpp", "and_(flags, ecx, 3)", "and_(flags, ecx, 1)", "void import_memcpy");
    EXPECT_EQ(here.podlift({"fuzz", "guest.dll", "-r", "copy_of", "--port", "port"}).verdict("copy_of"), "mismatch");
}

TEST(Bodies, ServeAHandPort) {
    const Workspace here;
    write_allocating_guest(here);
    here.edit("routines.toml", "scratch", "inputs = 'local n = rand(1, 50); stack(buffer(n), n)'\nscratch");
    const auto verdict_with = [&](const std::string& bytes_to_allocate) {
        here.write("hand.c", R"(#include <string.h>
#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(copy_of, g) {
    const uint32_t from = podlift_load_u32(g, g->esp + 4), size = podlift_load_u32(g, g->esp + 8);
    podlift_store_u32(g, g->esp -= 4, )" +
                                 bytes_to_allocate + R"();
    g->call(g, "malloc");
    g->esp += 4;
    memcpy(g->write(g, g->eax, size), g->read(g, from, size), size);
})");
        return here.podlift({"fuzz", "guest.dll", "-r", "copy_of", "--hand", "hand.c"}).verdict("copy_of");
    };
    EXPECT_EQ(verdict_with("size"), "match");
    EXPECT_EQ(verdict_with("size - 1"), "mismatch");
}

TEST(Bodies, AreNamedWhereTheyFaultAndLeaveWildPointersWild) {
    const Workspace here;
    link_dll(here, {"malloc", "strlen"}, R"(global length, peek
length: jmp [slot(strlen)]
peek: mov eax, [0x70000010] | ret
    call [slot(malloc)])");
    here.write("routines.toml",
               "routine.length = { symbol = 'length', inputs = 'stack(0)' }\n"
               "routine.peek = { symbol = 'peek', inputs = '' }\n");
    const Ran ran = here.podlift({"run", "guest.dll", "--engine", "unicorn"});
    EXPECT_THAT(ran.output, HasSubstr("in podlift's strlen"));
    EXPECT_THAT(ran.output, HasSubstr("peek: memory access (0x70000010)"));
}

TEST(Bodies, DoNotStandForAnotherLibrarysFunctions) {
    const Workspace here;
    link_dll(here, {"floor"}, "global storey | storey: jmp [slot(floor)]", "building.dll");
    const Ran ran = here.podlift({"lift", "guest.dll", "--symbol", "storey", "-o", "port"});
    EXPECT_THAT(ran.report.at("traps").dump(), HasSubstr("the import floor"));
}

TEST(Bodies, BehaveAlikeInTwoBuilds) {
    const Workspace here;
    write_allocating_guest(here);
    std::filesystem::copy_file(here / "guest.dll", here / "old.dll");
    here.edit("code.asm", "copy_of:", "times 64 int3\ncopy_of:");
    link_dll(here, {"malloc", "memcpy", "free"}, here.read("code.asm"));
    const Ran ran = here.podlift({"match", "old.dll", "guest.dll", "-r", "copy_of", "-o", "new.toml"});
    EXPECT_EQ(ran.status, 0) << ran.output;
}

TEST(ImportTables, ThatFitNoImportGetAWarning) {
    const Workspace here;
    link_dll(here, {"_ftol", "mode"}, "global cast | cast: mov eax, [slot(mode)] | jmp [slot(_ftol)]");
    here.write("routines.toml",
               "routine.cast.symbol = 'cast'\n[import.ftol]\n[import.mode]\nvalue = 1\n[import.'mode#']\n");
    const Ran ran = here.podlift({"lift", "guest.dll", "-o", "port"});
    EXPECT_EQ(ran.status, 0);
    EXPECT_THAT(ran.output,
                HasSubstr("routines.toml:2: [import.ftol] has no effect, since guest.dll imports no such name; "
                          "the nearest is '_ftol'"));
    EXPECT_THAT(ran.output, ::testing::ContainsRegex(R"(\[import."mode#"\] has no effect.*the nearest is 'mode')"));
    EXPECT_THAT(ran.output, Not(HasSubstr("[import.mode]")));
}

TEST(ImportTables, RefuseAValueWhoseBytesAreNotClear) {
    const Workspace here;
    for (const auto& [value, problem] : {std::pair{"1.5", "{ float = 1.5 } or { double = 1.5 }"},
                                         {"[]", "at least one item"},
                                         {"{ float = 1, double = 1 }", "exactly one of"},
                                         {"[{ zeros = 65536 }, 1]", "over the limit of 64 KiB"}}) {
        here.write("routines.toml", std::string("[import.x]\nvalue = ") + value);
        const Ran ran = here.podlift({"lift", zlib_dll, "-o", "port"});
        EXPECT_THAT(ran.output, ::testing::AllOf(HasSubstr("routines.toml:2: "), HasSubstr(problem)));
    }
}

} // namespace
} // namespace podlift::testing
