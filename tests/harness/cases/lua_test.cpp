#include "tests/harness/cases/scripts.hpp"

namespace podlift::testing {
namespace {

using Lua = ScriptTest;

TEST_F(Lua, DrawsFromWholeRangesEvenly) {
    passes(R"(
        local counts, words, sum, hits = {}, {}, 0, 0
        for _ = 1, 10000 do
            local n, x, w = rand(-2, 2), real(-1, 3), word()
            counts[n], words[w], sum = (counts[n] or 0) + 1, (words[w] or 0) + 1, sum + x
            if chance(0.25) then hits = hits + 1 end
            assert(x >= -1 and x <= 3 and w >= 0 and w <= 0xffffffff and not chance(0) and chance(1))
        end
        for n = -2, 2 do assert(math.abs(counts[n] - 2000) < 200) end
        assert(not counts[3] and not counts[-3] and math.abs(sum - 10000) < 600 and math.abs(hits - 2500) < 220)
        for _, edge in ipairs{0, 1, 0xffffffff, 0x7fffffff, 0x80000000, 1 << 20} do assert(words[edge] > 10) end
        assert(rand(math.mininteger, math.maxinteger) ~= 0 and math.abs(real(-1e308, 1.7e308)) < math.huge)
        assert(rand(4, 4) == 4 and one("only") == "only" and math.random(1) == 1))");
}

TEST_F(Lua, ReadsAndWritesEachTypeOfMemory) {
    passes(R"(
        assert(u32[0x401000] == 0xccccccc3 and i8[0x401000] == -0x3d and f32[0x4ef294] == 65536)
        i64[pitch] = -2
        assert(u16[pitch] == 0xfffe and i16[pitch] == -2 and i32[pitch] == -2 and u32[pitch + 4] == 0xffffffff)
        f32[pitch], f64[pitch + 4] = 0.1, 0.1
        assert(u32[pitch] == 0x3dcccccd and i64[pitch + 4] == 0x3fb999999999999a and f64[pitch + 4] == 0.1)
        u8[pitch + (1 << 32)] = 0x1ff
        assert(get(pitch, 2) == "\xff\xcc"))");
}

TEST_F(Lua, LaysOutRecords) {
    passes(R"(
        local T = record "i32 x y; u16 u0, v0; @0x40 i32 matrix[9]; f32 z; @0x100"
        local view = T(pitch, 2):set{x = -1, v0 = 0x12345, matrix = {7, 8}}
        local at = pitch + 0x200
        view.matrix[8], view.z, reg.eax = 9, 0.5, view
        assert(T.size == 0x100 and view.address == at and reg.eax == at and record "u8 a; i32 b".size == 5)
        assert(u32[at] == 0xffffffff and u32[at + 8] == 0x23450000 and i64[at + 0x40] == 8 << 32 | 7)
        assert(u32[at + 0x60] == 9 and f32[at + 0x64] == 0.5 and view.matrix.address == at + 0x40)
        assert(view.x == -1 and view.matrix[1] == 8 and #view.matrix == 9))");
}

TEST_F(Lua, WalksTablesInAFixedOrder) {
    passes(R"(
        local t, by_pairs, by_next = {b = 1, [true] = 1, a = 1, [10] = 1, [-1.5] = 1, [false] = 1, ab = 1, 1}, {}, {}
        for key in next, t do by_next[#by_next + 1] = tostring(key) end
        for key in pairs(t) do by_pairs[#by_pairs + 1] = tostring(key); t.b = nil end
        assert(table.concat(by_next, " ") == "-1.5 1 10 a ab b false true")
        assert(table.concat(by_pairs, " ") == "-1.5 1 10 a ab false true"))");
}

TEST_F(Lua, SortsStably) {
    passes(R"(
        for _, size in ipairs{0, 1, 2, 3, 64, 777} do
            local list, seen = {}, {}
            for i = 1, size do list[i] = rand(0, 9) * 1000 + i end
            table.sort(list, function(a, b) return a // 1000 < b // 1000 end)
            for i = 2, size do assert(list[i - 1] < list[i]) end
            table.sort(list, function() return chance(0.5) end)
            table.sort(list)
            for i = 2, size do assert(list[i - 1] < list[i]) end
            assert(#list == size)
        end)");
}

TEST_F(Lua, KeepsTheMeaningOfThePowerOperator) {
    passes(R"(
        assert(2^10 == 1024 and 2^3^2 == 512 and -2^2 == -4 and 2^-1 == 0.5 and (-2)^3 == -8 and 2 * 3^3 == 54)
        assert("2"^"3" == 8 and 10^22 == 1e22 and load("return 3^4")() == 81) -- it's a ^ in a comment
        assert(#"\"^" == 2 and #'^' == 1 and #[==[]]^]==] == 3 --[[ " ]] and 9^0.5 == 3)
        local mark = getmetatable("").__pow
        getmetatable("").__pow = nil
        assert(mark and not pcall(function() return 3^3 end)))");
}

TEST_F(Lua, ShowsNoAddressesAndLoadsNoBinaryChunks) {
    passes(R"(
        assert(tostring({}) == "table" and ("%s %d%%p"):format(rand, 5) == "function 5%p" and string.dump == nil)
        assert(tostring(setmetatable({}, {__tostring = function() return "mine" end})) == "mine")
        assert(select(2, load("\27Lua", "x", "b")):find "binary chunk")
        assert(load("return x", "x", "t", {x = 4})() == 4)
        assert(select(2, xpcall(error, function(e) return e + 1 end, 1)) == 2 and select(3, pcall(math.modf, 1.5)) == 0.5))");
}

TEST_F(Lua, GivesTheManifestsLineAndTheCauseOfEachMistake) {
    const std::pair<std::string, std::string> mistakes[] = {
        {"x = = 1", "unexpected symbol"},
        {"reg.eax = pich", "undefined global 'pich'; the nearest is 'pitch' (in case 0)"},
        {"io.write 'x'", "'io' is not available"},
        {"os.time()", "'os' is not available"},
        {"collectgarbage()", "'collectgarbage' is not available"},
        {"('%5p'):format({})", "%p is not available"},
        {"setmetatable({}, {__gc = rand})", "__gc is not available"},
        {"for _ in pairs{[{}] = 1} do end", "cannot walk a table with a table as a key"},
        {"u32[0x73fffe] = 1", "store to unmapped memory at 0x740000"},
        {"local _ = u8[buffer(4) + 4]", "load from unmapped memory"},
        {"watch('w', 0x73f000, 0x1001)", "load from unmapped memory at 0x740000"},
        {"u32[pitch] = 1.5", "the value to store must be an integer, but got 1.5"},
        {"stack(nil)", "a stack argument that is not a string must be an integer, but got nil"},
        {"stack(('x'):rep(9000))", "the stack arguments are over 8192 bytes"},
        {"reg.rax = 1", "'rax' is not a register"},
        {"rand(2, 1)", "the range 2 to 1 is empty"},
        {"rand(1)", "bad argument #2 to 'rand'"},
        {"chance(50)", "a probability must be from 0 to 1"},
        {"buffer(-1)", "a size must be from 0 to 1 GiB"},
        {"buffer(4, 3)", "an alignment must be a power of two"},
        {"while true do buffer(1) end", "no room for a buffer"},
        {"fill(buffer(300 << 20), 300 << 20, 0)", "the stores touch over 256 MiB"},
        {"readonly(pitch)", "0x6213ac is not in a buffer"},
        {"check(1 == 2, 'the table is empty')", "check failed: the table is empty"},
        {"call 'helpr'", "unknown routine 'helpr'; the nearest is 'helper'"},
        {"again(); call 'helper'", "call() cannot follow again()"},
        {"x87(1, 2, 3, 4, 5, 6, 7, 8, 9)", "the x87 stack holds at most 8"},
        {"record 'i32 a; i33 b'", "record: 'i33' is not a type"},
        {"record 'i32 a a'", "record: the name 'a' is already taken"},
        {"record 'u8 left'(pitch).lft = 1", "the record has no field 'lft'; the nearest is 'left'"},
        {"record 'u8 a[2]'(pitch).a[2] = 1", "index 2 is outside 0 to 1"},
        {"local _ = nil ^ 2", "attempt to perform arithmetic on a nil value"},
        {"error({})", "error() was called with a table value"},
        {"local function f() return 1 + f() end f()", "stack overflow"},
    };
    for (const auto& [inputs, cause] : mistakes) {
        EXPECT_THAT(failure("\n" + inputs), ::testing::StartsWith(path.string() + ":5: " + cause));
    }
    EXPECT_THAT(failure("", "again()"), HasSubstr(":5: again() belongs in `inputs`"));
    EXPECT_THAT(failure("readonly(b)", "b = buffer(4)"), HasSubstr("was made in `setup`"));
}

TEST_F(Lua, NamesALibrarysLineAndItsCaller) {
    write_file(folder / "shared.lua", "function fail()\n  error 'no'\nend");
    EXPECT_EQ(error_of([&] { generator("fail()", "", "[binary]\nlua = ['shared.lua']").make(2); }),
              fmt::format("{}:2: no (called from {}:4) (in case 2)", canonical(folder / "shared.lua").string(),
                          path.string()));
}

TEST_F(Lua, HasLimitsThatCannotBeCaught) {
    const std::string forever = "local function spin() while true do end end ";
    for (const std::string& inputs :
         {forever + "pcall(spin)", std::string("local s = ('x'):rep(1 << 20) while true do local _ = s .. s end"),
          forever + "xpcall(spin, spin)", std::string("(''):rep(1 << 60)"),
          std::string("table.move({}, 1, 1 << 60, 2)")}) {
        EXPECT_THAT(failure(inputs), HasSubstr(":4: Lua is over its limit of 100000000 instructions")) << inputs;
    }
    for (const char* inputs :
         {"pcall(function() local s = 'x' while true do s = s .. s end end)", "pcall(string.rep, 'x', 300 << 20)"}) {
        EXPECT_THAT(failure(inputs), HasSubstr(":4: Lua is over its limit of 256 MiB")) << inputs;
    }
}

TEST_F(Lua, RunsOrRefusesCorruptScripts) {
    const std::string script = R"(local T = record "i32 x y; u8 a[4]; @0x20"
local b = buffer(T.size * 3, 8) T(b, 2):set{x = word(), a = {1, 2}} T(b).a[3] = rand(0, 9) ^ 2
for k, v in pairs{a = 1, 2} do put(b, tostring(k)) end fill(b, 7, u8[b + 1]) watch("w", b, 4)
stack(b, get(b, 5)) x87(real(0, 1)) readonly(b) again() reg.dl = one(1, routine.helper))";
    u64 ran = 0;
    for (u64 seed = 0; seed < rounds(1500); ++seed) {
        const std::string message = failure(corrupt(script, seed));
        ASSERT_THAT(message, ::testing::AnyOf("no error", ::testing::StartsWith(path.string()))) << seed;
        ran += message == "no error" ? 1 : 0;
    }
    EXPECT_GT(ran, 0U);
}

} // namespace
} // namespace podlift::testing
