// Two builds of a small program, as a user would carry a manifest between them.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "lifter/manifest/manifest.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string routines = R"(
%macro filler 1
%assign i 0
%rep 10
    %1 eax, 3 + i
%assign i i + 1
%endrep
%endmacro
%macro r_divide 0
divide: mov eax, [total]
    filler xor
    cdq
    idiv ecx        ; at +0x24
    mov [quotient], eax
    mov edx, table
    ret
%endmacro
%macro r_patcher 0
patcher: mov [.operand + 1], ecx
    filler or
.operand: add eax, 0x12345678 ; its operand is at +0x25
    jmp edx         ; at +0x29
%endmacro
%macro r_scale 0
scale: mov eax, [table + ecx*4]
    filler add
    imul eax, FACTOR ; at +0x25
    filler sub
    ret
%endmacro
%macro r_reworded 0
reworded: filler adc
    CLEAR
    filler shl
    ret
%endmacro
%macro r_limit 0
limit: filler rol
    mov edx, LIMIT
    ret
%endmacro
%macro twin 1
    filler and
    mov eax, %1
    ret
%endmacro
%macro r_caller 0
caller: call called_twin
    filler ror
    call scale
    ret
%endmacro
%macro r_gone 0
gone: times 12 bswap eax
    mov [lonely], eax
    ret
%endmacro
%macro put 2+
    at_address %1
    %2
%endmacro
)";

const std::string old_code = routines + R"(
total equ 0x500000
quotient equ 0x500004
table equ 0x500100
lonely equ 0x510000
FACTOR equ 7
LIMIT equ 0x600000
%define CLEAR mov edx, 0
put 0x401100, r_divide
put 0x401200, r_patcher
put 0x401300, r_scale
put 0x401400, r_reworded
put 0x401500, r_limit
put 0x401600, r_caller
put 0x401700, r_gone
put 0x401800, called_twin: twin 0
put 0x401900, twin 0
put 0x401a00, twin 0
put 0x401b00, twin hello
put 0x401c00, twin goodbye
)";

const std::string new_code = routines + R"(
total equ 0x520010
quotient equ 0x508000
table equ 0x530000
FACTOR equ 9
LIMIT equ 0x680000
%define CLEAR xor edx, edx
put 0x402000, twin goodbye
put 0x402100, r_scale
put 0x402200, twin 0
put 0x402300, r_divide
put 0x402400, r_limit
put 0x402500, twin hello
put 0x402600, r_patcher
put 0x402700, called_twin: twin 0
put 0x402800, r_reworded
put 0x402900, twin 0
put 0x402a00, r_caller
)";

const std::string manifest = R"toml(# Größe: a comment that must stay
[binary]
name = "the old build"
lua = ["lua/shared.lua"]
cases = 40

[[binary.check]]
what = "old"
address = 0x401100
bytes = "a1"

[globals]
total = 0x500000 # the sum
quotient = "0x500004"
table_start = 0x500100
lonely = 0x510000
division = 0x401124

[code]
patched = [0x401225, 0x401701]
targets."0x401229" = [0x401300]

[routine.divide]
address = 0x401100 # first
size = 1
sha256 = "00...00"
faults = [0x401124]
inputs = "shared.fill()"
expect = [{ faulted = "division" }, { reached = 0x401126 }]

[routine.scale]
address = 0x401300
inputs = "reg.ecx = rand(0, 9) u32[table_start + 4 * reg.ecx] = word()"

[routine.caller]
address = 0x401600
inputs = "shared.spoil()"

[routine]
patcher = { address = 0x401200, lift_only = "é", size = 1, sha256 = "00...00" }
reworded = { address = 0x401400, inputs = "local lonely = 1 reg.ecx = lonely" }
limit = { address = 0x401500, inputs = "call('hello')" }
gone = { address = 0x401700, faults = [0x401702] }
called_twin = { address = 0x401800, enter_at = "caller" }
lost_twin.address = 0x401900
hello = { address = 0x401b00, inputs = "u32[lonely] = 0" }
goodbye = { address = 0x401c00, stubs = ["gone"] }
)toml";

class MatchAssembled : public ::testing::Test {
protected:
    MatchAssembled() {
        assemble_pe(here / "old.exe", old_code, "hello: db 'hello', 0\ngoodbye: db 'goodbye', 0");
        assemble_pe(here / "new.exe", new_code, "dd 0\ngoodbye: db 'goodbye', 0\nhello: db 'hello', 0");
        here.write("old.toml", manifest);
        here.write("lua/shared.lua", R"(shared = {}
local function divisor() return one(0, 5, word(), word(), word()) end
function shared.fill() u32[total], reg.ecx = word(), divisor() end -- not lonely
function shared.spoil() if true then u32[lonely] = 1 end end
)");
    }

    Ran match(Words more = {}) const {
        more.insert(more.begin(), {"match", "old.exe", "new.exe", "-m", "old.toml", "-o", "out/new.toml"});
        return here.podlift(more);
    }

    Workspace here;
};

TEST_F(MatchAssembled, SaysWhatBecameOfEachRoutine) {
    const Ran ran = match();
    ASSERT_EQ(ran.status, 0) << ran.output;
    std::vector<std::string> found;
    for (const auto& routine : ran.report.at("routines"))
        found.push_back(fmt::format("{} {} {}", routine.value("name", ""), routine.value("status", ""),
                                    routine.value("address", "-")));
    EXPECT_THAT(found, ElementsAre("divide identical 0x402300", "scale changed 0x402100", "caller identical 0x402a00",
                                   "patcher identical 0x402600", "reworded changed 0x402800", "limit changed 0x402400",
                                   "gone not-found -", "called_twin identical 0x402700", "lost_twin ambiguous -",
                                   "hello identical 0x402500", "goodbye identical 0x402000"));
    EXPECT_EQ(ran.routine("lost_twin").at("candidates"), nlohmann::json({"0x402200", "0x402900"}));
    EXPECT_THAT(ran.output,
                ::testing::ContainsRegex("0x401325  imul eax, eax, 0x7 +\\| +0x402125  imul eax, eax, 0x9"));
}

TEST_F(MatchAssembled, RewritesEveryAddressAndKeepsTheRest) {
    ASSERT_EQ(match().status, 0);
    const std::string text = here.read("out/new.toml");
    const lifter::Manifest carried = lifter::read_manifest(here / "out/new.toml");
    EXPECT_EQ(carried.sha256, lifter::load_image(here / "new.exe").sha256);
    EXPECT_TRUE(carried.checks.empty() && !carried.name && !carried.find("divide")->sha256 &&
                !carried.find("patcher")->sha256);
    EXPECT_EQ(carried.globals,
              (std::map<std::string, Address>{
                  {"total", 0x520010}, {"quotient", 0x508000}, {"table_start", 0x530000}, {"division", 0x402324}}));
    EXPECT_THAT(carried.hints.patched, ElementsAre(0x402625));
    EXPECT_THAT(carried.hints.targets.at(0x402629), ElementsAre(0x402100));
    EXPECT_THAT(carried.find("divide")->faults, ElementsAre(0x402324));
    EXPECT_EQ(carried.find("divide")->expect.at(1).address, 0x402326);
    for (const char* kept :
         {"# Größe: a comment that must stay\n[binary]", "total = 0x520010 # the sum\nquotient",
          "address = 0x402300 # first", "# lonely is not placed", "# 0x401701 of the old build is not placed"})
        EXPECT_THAT(text, HasSubstr(kept));
    EXPECT_FALSE(carried.find("gone")->address || carried.find("lost_twin")->address);
}

TEST_F(MatchAssembled, CarriesWhatHandPortsAndPlantedFaultsName) {
    here.write("old.toml", R"(binary.base = "start"
globals = { start = 0x400000, lonely = 0x510000 }
[routine.divide]
address = 0x401100
hand_port = "divide.c"
scratch = ["edx", { address = 0x500004, size = 4 }]
equivalent = [{ address = 0x401124, fault = "signedness", reason = "none" }]
[routine.gone]
address = 0x401700
scratch = [{ address = "lonely", size = 4 }]
[[routine.gone.equivalent]]
address = 0x401702
fault = "dropped"
reason = "none"
)");
    ASSERT_EQ(match().status, 0);
    const lifter::Manifest carried = lifter::read_manifest(here / "out/new.toml");
    const lifter::RoutineEntry &divide = *carried.find("divide"), &gone = *carried.find("gone");
    EXPECT_EQ(carried.load.base, 0x400000);
    EXPECT_EQ(divide.hand_port->lexically_normal(), canonical(here.path()) / "divide.c");
    EXPECT_EQ(divide.scratch.memory.at(0).address, 0x508000);
    EXPECT_EQ(divide.equivalent.at(0).address, 0x402324);
    EXPECT_TRUE(gone.scratch.memory.empty() && gone.equivalent.empty());
}

TEST_F(MatchAssembled, SkipsOnlyTheEntriesThatNeedWhatIsMissing) {
    ASSERT_EQ(match().status, 0);
    const Ran ran = here.podlift({"fuzz", "new.exe", "-m", "out/new.toml"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.output, Not(HasSubstr("podlift match")));
    for (const char* name : {"divide", "scale", "reworded", "limit"}) EXPECT_EQ(ran.verdict(name), "match") << name;
    for (const char* name : {"caller", "called_twin", "gone", "lost_twin", "hello", "goodbye"})
        EXPECT_EQ(ran.verdict(name), "skipped") << name;
}

TEST_F(MatchAssembled, ComparesBehaviourOnRequest) {
    const Ran ran = match({"--compare"});
    EXPECT_EQ(ran.status, 1) << ran.output;
    const auto behaviour = [&](const char* name) { return ran.routine(name).at("behaviour"); };
    EXPECT_EQ(behaviour("divide").at("verdict"), "same"); // it leaves an address in edx, and writes a global
    EXPECT_EQ(behaviour("gone").at("verdict"), "skipped");
    EXPECT_EQ(behaviour("reworded").at("verdict"), "same");
    EXPECT_EQ(behaviour("limit").at("difference").at("what"), "edx");
    EXPECT_EQ(behaviour("limit").at("difference").at("new_address"), "0x40241e");
    EXPECT_EQ(behaviour("scale").at("difference").at("old_address"), "0x401325");
    EXPECT_EQ(behaviour("scale").at("difference").at("new_address"), "0x402125");
    EXPECT_EQ(match({"--compare", "-r", "divide"}).status, 0);
}

TEST_F(MatchAssembled, GivesBothBuildsTheSameAutomaticInputs) {
    here.write("old.toml", "[binary]\ncases = 40\n[routine]\ndivide.address = 0x401100\nscale.address = 0x401300\n");
    const Ran ran = match({"--compare"});
    EXPECT_EQ(ran.routine("divide").at("behaviour").at("verdict"), "same") << ran.output;
    EXPECT_EQ(ran.routine("scale").at("behaviour").at("difference").at("new_address"), "0x402125");
}

TEST_F(MatchAssembled, CarriesItsOwnOutputBack) {
    ASSERT_EQ(match().status, 0);
    const Ran ran = here.podlift({"match", "new.exe", "old.exe", "-m", "out/new.toml", "-o", "back.toml"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    const lifter::Manifest back = lifter::read_manifest(here / "back.toml");
    EXPECT_EQ(back.find("divide")->address, 0x401100);
    EXPECT_EQ(back.globals.at("quotient"), 0x500004);
    EXPECT_TRUE(back.find("gone")->not_placed);
}

TEST_F(MatchAssembled, WarnsOfAnAddressInLua) {
    here.edit("old.toml", "shared.fill()", "u32[0x500004] = 1");
    EXPECT_THAT(match().output, HasSubstr("holds 0x500004, an address of the old build that is now 0x508000"));
}

TEST_F(MatchAssembled, RefusesWhatCannotWork) {
    const auto refusal = [&](Words words) {
        words.insert(words.begin(), {"match", "-m", "old.toml", "old.exe"});
        const Ran ran = here.podlift(words);
        return ran.status == 2 ? ran.output : "not refused";
    };
    EXPECT_THAT(refusal({}), HasSubstr("NEW is missing"));
    EXPECT_THAT(refusal({"old.toml"}), HasSubstr("not a PE, ELF, LE or LX file"));
    EXPECT_THAT(refusal({"new.exe", "-o", "./old.toml"}), HasSubstr("would overwrite"));
    EXPECT_THAT(refusal({"new.exe", "--compare"}), HasSubstr("needs -o"));
    EXPECT_EQ(match({"-r", "gone"}).status, 3);
}

} // namespace
} // namespace podlift::testing
