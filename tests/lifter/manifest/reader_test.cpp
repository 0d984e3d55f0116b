#include <regex>

#include "tests/lifter/manifest/manifests.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

const std::string every_key = R"(format = 1
[routine.zebra]
address = "0x4D7120"
setup = "a = 1"
inputs = '''
b = 2
'''
groups = ["spans"]
faults = [0x401005, "pitch"]
guesses = ["a guess"]
sha256 = "AB...cd"
size = 12
enter_at = "apple"
stubs = ["mango", "gone"]
uses = ["eax", "dh", "si", "stack2"]
pops = 8
expect = [{ changed = "frame", at_least = 90 }, { reached = "apple" }, { reached = 0x401007, at_most = 0.5 },
          { nonzero = "al" }, { faulted = "0x401005" }]
[routine.apple]
symbol = "@G_Line@8"
cases = 5
coverage = 12.5
budget = 99
control_words = [0x7f]
[routine.mango]
address = "pitch"
groups = ["spans", "sky"]
lift_only = "unknown registers"
[routine.gone]
not_placed = "not found"
[binary]
name = "retail"
base = 0x10000000
format = "raw"
cases = 77
coverage = 80
budget = 1234
control_words = [0x27f, "0x37F"]
[[binary.check]]
what = "entry"
address = "pitch"
bytes = "8B ?? 04"
[[binary.other_build]]
name = "demo"
contains = "DEMO"
[[binary.patch]]
name = "no CD"
offset = 0x20
original = "74 05"
[globals]
pitch = 0x6213ac
[import.SDL_HasMMX]
returns = -1
pops = 4
[code]
patched = [0x401001, "pitch"]
no_return = [0x402000]
targets = { "0x401000" = [0x401020, 0x401010] }
[stub.mango]
returns = 3
pops = 4
stack = 2
memory = [{ at = "stack1", size = 32, times = "dl" }]
)";

void expect_first_routine(const RoutineEntry& zebra) {
    EXPECT_EQ(zebra.name, "zebra");
    EXPECT_EQ(zebra.line, 2);
    EXPECT_EQ(zebra.address, 0x4d7120U);
    EXPECT_EQ(zebra.setup->first_line, 4);
    EXPECT_EQ(zebra.inputs->first_line, 6);
    EXPECT_EQ(zebra.inputs->text, "b = 2\n");
    EXPECT_THAT(zebra.faults, ElementsAre(0x401005, 0x6213ac));
    EXPECT_EQ(std::tuple(zebra.cases, zebra.coverage, zebra.budget), std::tuple(77U, 80, 1234U));
    EXPECT_THAT(zebra.control_words, ElementsAre(0x27f, 0x37f));
}

TEST_F(ManifestTest, ReadsRoutinesInTheFilesOrderWithTheBinarysDefaults) {
    const Manifest manifest = read(every_key);
    ASSERT_EQ(manifest.routines.size(), 4U);
    const RoutineEntry &zebra = manifest.routines[0], &apple = manifest.routines[1];
    expect_first_routine(zebra);
    EXPECT_EQ(std::tuple(zebra.sha256, zebra.size, zebra.enter_at, zebra.pops), std::tuple("ab...cd", 12U, "apple", 8));
    EXPECT_THAT(zebra.guesses, ElementsAre("a guess"));
    EXPECT_THAT(*zebra.uses, ElementsAre(Location{"eax", false, 0, 0, 32}, Location{"dh", false, 2, 8, 8},
                                         Location{"si", false, 6, 0, 16}, Location{"stack2", true, 2, 0, 32}));
    EXPECT_EQ(std::tuple(apple.symbol, apple.cases, apple.coverage, apple.budget),
              std::tuple("@G_Line@8", 5U, 12.5, 99U));
    EXPECT_EQ(manifest.routines[2].lift_only, "unknown registers");
    EXPECT_EQ(manifest.routines[3].not_placed, "not found");
}

TEST_F(ManifestTest, ReadsExpectationsAndStubs) {
    using Kind = Expectation::Kind;
    const Manifest manifest = read(every_key);
    const auto& expect = manifest.routines[0].expect;
    ASSERT_EQ(expect.size(), 5U);
    EXPECT_EQ(std::tuple(expect[0].kind, expect[0].name, expect[0].at_least), std::tuple(Kind::changed, "frame", 90));
    EXPECT_EQ(std::tuple(expect[1].name, expect[1].address), std::tuple("apple", std::nullopt));
    EXPECT_EQ(std::tuple(expect[2].address, expect[2].at_most), std::tuple(0x401007U, 0.5));
    EXPECT_EQ(expect[3].location.extract(0x1234), 0x34U);
    EXPECT_EQ(std::tuple(expect[4].kind, expect[4].address, expect[4].line), std::tuple(Kind::faulted, 0x401005U, 18));

    const StubEntry& stub = *manifest.stub("mango");
    EXPECT_EQ(std::tuple(stub.returns, stub.pops, stub.stack), std::tuple(3U, 4, 2U));
    EXPECT_EQ(std::tuple(stub.memory.at(0).at.name, stub.memory[0].size, stub.memory[0].times->name),
              std::tuple("stack1", 32U, "dl"));
    EXPECT_EQ(manifest.stub("gone")->returns, std::nullopt);
    EXPECT_EQ(manifest.stub("apple"), nullptr);
}

TEST_F(ManifestTest, ReadsLoadOptionsAndHints) {
    const Manifest manifest = read(every_key);
    EXPECT_TRUE(manifest.load.raw);
    EXPECT_EQ(manifest.load.base, 0x10000000U);
    EXPECT_EQ(manifest.load.stubs.at("SDL_HasMMX").returns, 0xffffffff);
    EXPECT_EQ(manifest.globals.at("pitch"), 0x6213acU);
    EXPECT_EQ(manifest.hints, (CodeHints{{{0x401000, {0x401010, 0x401020}}}, {0x401001, 0x6213ac}, {0x402000}}));
    EXPECT_EQ(read(to_manifest_text(manifest.hints)).hints, manifest.hints);
}

TEST_F(ManifestTest, ToleratesAByteOrderMarkCrlfAndUpperCaseHex) {
    const std::string crlf = std::regex_replace(every_key, std::regex("\n"), "\r\n");
    expect_first_routine(read("\xef\xbb\xbf" + std::regex_replace(crlf, std::regex("0x"), "0X")).routines.at(0));
}

TEST_F(ManifestTest, LeavesTheTextOfStringsAndCommentsAlone) {
    const std::string odd = "= 0X1 " + std::string(20'000, '.');
    const Manifest manifest = read("# it's " + odd + "\nroutine.a0X1 = { guesses = ['\\', \"\\\"" + odd + "\", '''\n'" +
                                   odd + "''''], address = 0X10, faults = [0X1,0X2] }");
    const RoutineEntry& entry = manifest.routines.at(0);
    EXPECT_EQ(std::tuple(entry.name, entry.address, entry.faults), std::tuple("a0X1", 0x10U, std::set<Address>{1, 2}));
    EXPECT_TRUE(entry.guesses == (std::vector<std::string>{"\\", '"' + odd, "'" + odd + "'"}));
}

TEST_F(ManifestTest, LimitsItsLuaFilesTogether) {
    write_file(path.parent_path() / "x.lua", std::string(9 << 20, ' '));
    EXPECT_THAT(error_of([&] { read("binary.lua = ['x.lua',\n'x.lua']"); }),
                HasSubstr(":2: the Lua files are over the limit of 16 MiB"));
}

TEST_F(ManifestTest, SelectsByNameAndGroup) {
    const Manifest manifest = read(every_key);
    const RoutineEntry* first = manifest.routines.data();
    EXPECT_EQ(manifest.select({}).size(), 4U);
    EXPECT_THAT(manifest.select({"sky", "apple", "mango"}), ElementsAre(first + 1, first + 2));
    EXPECT_THAT(manifest.select({"spans"}), ElementsAre(first, first + 2));
    EXPECT_THAT(error_of([&] { manifest.select({"span"}); }), HasSubstr("'span'; the nearest is 'spans'"));
}

TEST_F(ManifestTest, FindsLuaBesideTheRealFileNotALinkToIt) {
    write_file(path.parent_path() / "pod/x.lua", "\xef\xbb\xbfx = 1\r\n");
    read("binary.lua = ['pod/x.lua']");
    std::filesystem::create_symlink(path, folder / "link.toml");
    EXPECT_EQ(read_manifest(folder / "link.toml").libraries.at(0).text, "x = 1\n");
}

TEST_F(ManifestTest, GivesTheLineAndCauseOfEachMistake) {
    const std::string routine = "[routine.a]\naddress = 1\n";
    const std::pair<std::string, std::string> mistakes[] = {
        {"\n[binary\n", ":2:"},
        {"format = 2\nfuture = 1", ":1: format 2 needs a newer podlift"},
        {"\n[routines.a]", ":2: unknown key 'routines'; the nearest is 'routine'"},
        {"[routine.a]\n\nadress = 1", ":3: unknown key 'adress'; the nearest is 'address'"},
        {"\n[routine.a]", ":2: routine 'a' needs an 'address' or a 'symbol'"},
        {routine + "symbol = 'a'", ":1: routine 'a' has both"},
        {"[routine.a]\naddress = 0x100000000", ":2: 'address' must be an integer from 0 to 0xffffffff"},
        {"globals.pitch = 1\n[routine.a]\naddress = 'pich'", ":3: 'pich' is neither an address"},
        {routine + "cases = 0", ":3: 'cases' must be an integer from 1"},
        {routine + "coverage = 101", ":3: 'coverage' must be a percentage"},
        {routine + "control_words = []", ":3: 'control_words' needs at least one"},
        {routine + "faults = 5", ":3: 'faults' must be a list"},
        {routine + "inputs = 5", ":3: 'inputs' must be text"},
        {routine + "uses = [\n'eax',\n'rax']", ":5: 'rax' is neither a register"},
        {routine + "enter_at = 'b'", ":3: unknown routine 'b'; the nearest is 'a'"},
        {routine + "stubs = ['a']", ":1: routine 'a' cannot both run and stub 'a'"},
        {routine + "sha256 = 'ab...'", ":1: 'a' needs the key 'size'"},
        {routine + "expect = [{ at_least = 5 }]", ":3: an expectation needs exactly one"},
        {routine + "expect = [{ reached = 'b' }]", ":3: unknown routine 'b'"},
        {routine + "[stub.b]", ":3: unknown routine 'b'"},
        {"a = '''\n'''\nb = [{ a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a = 1 }]", ":3: a key is over the limit of 16 dots"},
        {"a = " + std::string(100'000, '['), ":1:"},
        {"routine = 3", ":1: 'routine' must be a table"},
        {"[binary]\nsha256 = 'abc'", ":2: 'sha256' must be 64 hex digits"},
        {"[binary]\nformat = 'raw'", ":1: 'binary' needs the key 'base'"},
        {"[binary]\nlua = ['absent.lua']", ":2: "},
        {"[[binary.check]]\nwhat = 'x'\naddress = 1\nbytes = '8b 4'", ":4: 'bytes' must be hex bytes"},
        {"[[binary.check]]\nwhat = 'x'", ":1: a check needs exactly one"},
        {"[[binary.other_build]]\nname = 'x'", ":1: another build needs"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_THAT(error_of([&] { read(mistake.first); }), ::testing::StartsWith(path.string() + mistake.second));
    }
}

TEST_F(ManifestTest, CorruptManifestsAreReadOrRefused) {
    u64 accepted = 0;
    for (u64 seed = 0; seed < rounds(4000); ++seed) {
        const std::string message = error_of([&] { read(corrupt(every_key, seed)); });
        ASSERT_THAT(message, ::testing::AnyOf("no error", ::testing::StartsWith(path.string()))) << seed;
        accepted += message == "no error" ? 1 : 0;
    }
    EXPECT_GT(accepted, 0U);
}

} // namespace
} // namespace podlift::testing
