#include <gmock/gmock.h>
#include <zlib.h>

#include <random>

#include "tests/cli/c_library/guests.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(ShippedPort, HasTheBodiesAndTheValues) {
    const Workspace here;
    link_dll(here, {"_ftol", "_adjust_fdiv", "__mb_cur_max", "scale", "table", "strlen"},
             R"(global root, doubled, longest, scaled, third, length
root: fild dword [esp + 4] | fsqrt | call .cast | ret | .cast: jmp [slot(_ftol)]
doubled: mov eax, [slot(_adjust_fdiv)] | cmp dword [eax], 0 | mov eax, [esp + 4] | jne .careful | add eax, eax | ret
    .careful: neg eax | ret
longest: mov eax, [slot(__mb_cur_max)] | mov eax, [eax] | ret
scaled: mov eax, [slot(scale)] | fld qword [eax] | fimul dword [esp + 4] | jmp [slot(_ftol)]
third: mov eax, [slot(table)] | mov eax, [eax + 28] | ret
length: jmp [slot(strlen)])");
    std::string manifest = R"([import.scale]
value = { double = 2.5 }
[import.table]
value = [1, { zeros = 24 }, -7]
[import.strlen]
)";
    for (const std::string name : {"root", "doubled", "longest", "scaled", "third", "length"})
        manifest += "[routine." + name + "]\nsymbol = '" + name + "'\n";
    here.write("routines.toml", manifest);
    const Ran lifted = here.podlift({"lift", "guest.dll", "-o", "port"});
    EXPECT_THAT(lifted.output, HasSubstr("podlift's own body for the import _ftol,"));
    EXPECT_EQ(run_port(here, R"(
        const auto show = [&](podlift::Routine routine, unsigned argument) {
            const podlift::Outcome outcome = process.call(routine, {argument});
            outcome.returned() ? std::printf("%d ", static_cast<int>(process.cpu.eax))
                               : std::printf("%s", podlift::name_of(outcome.reason));
        };
        show(port::root, 168);
        show(port::doubled, 21);
        show(port::longest, 0);
        show(port::scaled, 7);
        show(port::third, 0);
        show(port::length, 0);)"),
              "12 42 1 17 -7 import");
}

std::string megabyte_of_text() {
    const Words words{"the", "port", "follows", "hardware", "and", "stops", "by", "name", "a", "case", "is", "call.\n"};
    std::mt19937 random(1);
    std::string text;
    while (text.size() < 1 << 20)
        text += words[random() % words.size()] + (random() % 16 == 0 ? std::to_string(random()) : " ");
    return text;
}

// Levels 0, 1 and 6 each have their own function in deflate's table.
TEST(ShippedPort, OfZlibCompressesAsTheHostsDoes) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const Workspace here;
    here.write("routines.toml", "routine.compress2.symbol = 'compress2'\nroutine.uncompress.symbol = 'uncompress'\n");
    const Ran lifted = here.podlift({"lift", zlib_dll, "-o", "port"});
    EXPECT_THAT(lifted.report.at("traps").dump(), Not(HasSubstr("the import")));
    const std::string text = megabyte_of_text();
    here.write("text", text);
    EXPECT_EQ(run_port(here, R"(
        constexpr unsigned room = 2 << 20;
        const podlift::Address text = process.allocate(room), length = process.allocate(4);
        const unsigned size = std::fread(process.memory.host(text), 1, room, std::fopen("text", "rb"));
        const auto run = [&](podlift::Routine routine, podlift::Address from, unsigned count, unsigned level, char kind) {
            const podlift::Address to = process.allocate(room);
            process.memory.u32(length) = room;
            const bool has_returned = process.call(routine, {to, length, from, count, level}).returned();
            std::printf("%d", has_returned ? static_cast<int>(process.cpu.eax) : 99);
            const char name[] = {kind, static_cast<char>('0' + level), 0};
            std::fwrite(process.memory.host(to), 1, process.memory.u32(length), std::fopen(name, "wb"));
            return to;
        };
        for (const unsigned level : {0, 1, 6}) {
            const podlift::Address packed = run(port::compress2, text, size, level, 'c');
            run(port::uncompress, packed, process.memory.u32(length), level, 'u');
        })"),
              "000000");
    for (const int level : {0, 1, 6}) {
        std::string expected(2 << 20, '\0');
        uLongf size = expected.size();
        ASSERT_EQ(compress2(reinterpret_cast<Bytef*>(expected.data()), &size,
                            reinterpret_cast<const Bytef*>(text.data()), text.size(), level),
                  Z_OK);
        expected.resize(size);
        EXPECT_TRUE(here.read("c" + std::to_string(level)) == expected) << "level " << level;
        EXPECT_TRUE(here.read("u" + std::to_string(level)) == text) << "level " << level;
    }
}

} // namespace
} // namespace podlift::testing
