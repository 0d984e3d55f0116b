#include <gmock/gmock.h>

#include "harness/compare/oracle.hpp"
#include "harness/inputs/automatic/findings.hpp"
#include "harness/subject/case_source.hpp"
#include "support/files.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness {
namespace {

using ::testing::IsSupersetOf;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

constexpr u64 cases = 100;

class Search : public ::testing::Test {
protected:
    // Makes cases for the code, and runs them on an oracle of their own.
    void run(const std::string& code, const std::string& entry = "", const CaseOptions& options = {}) {
        podlift::testing::assemble_pe(folder / "guest.exe", code, "dd 1.5");
        write_file(folder / "routines.toml", "[routine.it]\naddress = 0x401000\n" + entry);
        subject.emplace(lifter::read_manifest(folder / "routines.toml"), lifter::load_image(folder / "guest.exe"),
                        std::vector<std::string>());
        source.emplace(*subject, routine(), options);
        const Environment environment = subject->environment_for(routine());
        Oracle oracle(OracleKind::unicorn, environment, subject->program());
        missed = subject->program().own_instructions(routine().start);
        for (u64 index = 0; index < count; ++index) {
            const Result result = oracle.run(source->make(index), 1'000'000);
            if (result.outcome.returned()) returned.push_back(result.cpu.eax);
            for (const Address address : oracle.path().reached) missed.erase(address);
            longest = std::max(longest, oracle.path().steps);
            EXPECT_TRUE(oracle.path().unforeseen.empty());
        }
    }

    void expect_all_reached(const std::string& code, const std::string& entry = "") {
        run(code, entry);
        EXPECT_THAT(missed, ::testing::IsEmpty());
        EXPECT_GE(returned.size(), count * 8 / 10);
    }

    const ListedRoutine& routine() const { return subject->routines().front(); }
    InputFindings findings() const { return findings_of(source->automatic()->corpus()); }

    std::map<std::string, std::string> kinds() const {
        std::map<std::string, std::string> found;
        for (const auto& [place, kind] : findings().inputs) found[place] = kind;
        return found;
    }

    podlift::testing::ScratchDir folder;
    std::optional<Subject> subject;
    std::optional<CaseSource> source;
    u64 count = cases, longest = 0;
    std::set<Address> missed;
    std::vector<u32> returned; // eax
};

const std::string scaled_sum = R"(
    push ebx
    fld qword [esp+8]
.next:
    fmul dword [esi]
    add esi, 4
    add eax, edx
    dec ecx
    jnz .next
    fstp qword [edi]
    pop ebx
    ret)";

TEST_F(Search, TellsPointersCountsFloatsAndValuesApart) {
    expect_all_reached(scaled_sum);
    EXPECT_THAT(kinds(), UnorderedElementsAre(Pair("eax", "value"), Pair("ecx", "count"), Pair("edx", "value"),
                                              Pair("esi", "pointer"), Pair("edi", "pointer"), Pair("stack0", "double"),
                                              Pair("load@0x401005", "float")));
    EXPECT_LE(longest, 10'000);
    EXPECT_GE(longest, 100);
}

TEST_F(Search, ACaseDependsOnItsIndexAndNotOnThoseBefore) {
    run(scaled_sum);
    CaseSource other(*subject, routine(), with_corpus(*subject, routine(), {}));
    CaseSource reseeded(*subject, routine(), {{.seed = 2}});
    for (u64 index = cases; index-- > 0;) {
        const Case expected = source->make(index), actual = other.make(index);
        EXPECT_TRUE(actual.cpu == expected.cpu && actual.memory == expected.memory && *actual.setup == *expected.setup);
        EXPECT_FALSE(reseeded.make(index).cpu == expected.cpu);
    }
}

TEST_F(Search, ARoutineWithoutInputsTakesOneRun) {
    expect_all_reached("push ebx\n mov eax, 7\n pop ebx\n ret");
    EXPECT_EQ(findings().runs, 1);
}

TEST_F(Search, GetsPastMagicNumbersFieldsAndATable) {
    expect_all_reached(R"(
    mov eax, [esp+4]
    cmp dword [eax], 0x4d7120ab
    jne .out
    mov eax, [eax+8]
    mov edx, [eax+4]
    shr edx, 12
    and edx, 0x7fff
    sub edx, 0x1234
    cmp edx, 3
    ja .out
    jmp [.table+edx*4]
.table: dd .a, .b, .c, .d
.a: inc eax
.b: inc eax
.c: inc eax
.d: inc eax
.out:
    ret)");
}

TEST_F(Search, EndsAList) {
    expect_all_reached(R"(
    xor eax, eax
.next:
    test esi, esi
    jz .out
    inc eax
    mov esi, [esi+4]
    jmp .next
.out:
    ret)");
    EXPECT_THAT(returned, IsSupersetOf({0, 1, 2, 3}));
}

TEST_F(Search, PutsAnEndAfterItsStart) {
    expect_all_reached(".next: add eax, [esi]\n add esi, 4\n cmp esi, edi\n jne .next\n ret");
    EXPECT_THAT(kinds(), IsSupersetOf({Pair("esi", "pointer"), Pair("edi", "end pointer")}));
}

TEST_F(Search, FindsWhichHalfOfASumIsThePointer) {
    expect_all_reached("mov al, [ecx+edx]\n add al, [edx]\n ret");
    EXPECT_THAT(kinds(), UnorderedElementsAre(Pair("ecx", "index"), Pair("edx", "pointer"), Pair(::testing::_, "value"),
                                              Pair(::testing::_, "value")));
}

TEST_F(Search, SuppliesStringInstructions) {
    expect_all_reached("push ecx\n rep movsd\n pop ecx\n inc ecx\n repe cmpsb\n jne .out\n inc eax\n.out: ret");
    EXPECT_THAT(kinds(), IsSupersetOf({Pair("esi", "pointer"), Pair("edi", "pointer"), Pair("ecx", "count")}));
}

TEST_F(Search, FillsBlankGlobalsAndLeavesConstants) {
    expect_all_reached("mov edx, [0x4f1000]\n mov [edx], edx\n mov eax, [0x4ef000]\n ret");
    EXPECT_THAT(kinds(), UnorderedElementsAre(Pair("[0x4f1000]", "pointer")));
    EXPECT_THAT(returned, ::testing::Each(std::bit_cast<u32>(1.5F)));
}

TEST_F(Search, KeepsWhatTheSetUpChose) {
    expect_all_reached("mov [edi], edi\n mov eax, [0x4f1000]\n add eax, ebx\n add eax, [esp+4]\n ret",
                       "setup = 'u32[0x4f1000], reg.ebx = 100, 20; stack(3)'");
    EXPECT_THAT(returned, ::testing::Each(123));
}

TEST_F(Search, FillsTheX87Stack) {
    expect_all_reached("fcompp\n fnstsw ax\n sahf\n jp .out\n jb .out\n inc eax\n.out: ret");
    EXPECT_THAT(kinds(), IsSupersetOf({Pair("st0", "long double"), Pair("st1", "long double")}));
}

TEST_F(Search, MapsAFixedAddress) { expect_all_reached("mov [0xa0000], eax\n ret"); }

TEST_F(Search, WaitsForARoutineThatIsLongByNature) {
    count = 5;
    expect_all_reached("mov ecx, 20000\n.next: add eax, [esi]\n loop .next\n ret");
}

TEST_F(Search, WaitsForOnePathThatIsLongByNature) {
    expect_all_reached("cmp eax, 3\n jne .out\n mov ecx, 100000\n.next: loop .next\n nop\n.out: ret");
}

TEST_F(Search, SetsADivisorThatIsZeroAmongConstants) {
    expect_all_reached("xor edx, edx\n div dword [0x4ef004]\n ret");
}

// A table hides the input from the branches, and each takes one of its 512 entries.
TEST_F(Search, WaitsForBranchesThatOnlyChanceTurns) {
    expect_all_reached(R"(
    imul eax, 0x9e3779b1
    shr eax, 23
    mov al, [.table+eax]
%assign i 1
%rep 8
    cmp al, i
    jne $+3
    ret
%assign i i+1
%endrep
    ret
.table: times 200 db 0
    db 1, 2, 3, 4, 5, 6, 7, 8
    times 304 db 0)");
}

TEST_F(Search, GivesACallbackSomethingToCall) {
    expect_all_reached("xor eax, eax\n jecxz .out\n call ecx\n test eax, eax\n jle .out\n add eax, 6\n.out: ret");
    EXPECT_THAT(kinds(), UnorderedElementsAre(Pair("ecx", "callback"), Pair("a callback's result", "value")));
    EXPECT_THAT(returned, ::testing::IsSupersetOf({0U, 7U, ~0U}));
}

TEST_F(Search, SpellsTheWordsThatOneLoopCompares) {
    expect_all_reached(R"(
%macro keyword 2
    mov esi, ebx
    mov edi, %%text
    call .is_equal
    jne %%other
    mov eax, %2
    ret
%%text: db %1, 0
%%other:
%endmacro
    keyword 'track', 1
    keyword 'car', 2
    keyword 'weather', 3
    ret
.is_equal:
    lodsb
    scasb
    jne .out
    test al, al
    jnz .is_equal
.out:
    ret)");
}

TEST_F(Search, FillsOnlyTheGapsOfWrittenInputs) {
    const std::string code = "cmp dword [esi], 0x600df00d\n jne .out\n mov eax, [edx]\n nop\n.out: ret";
    const std::string inputs = "inputs = 'reg.esi = buffer(4); u32[reg.esi] = rand(0, 9)'";
    run(code, inputs);
    EXPECT_EQ(missed.size(), 2);

    CaseSource searched(*subject, routine(), {.selection = CaseOptions::Selection::searched});
    const Environment environment = subject->environment_for(routine());
    Oracle oracle(OracleKind::unicorn, environment, subject->program());
    const u64 kept = findings_of(searched.automatic()->corpus()).kept;
    for (u64 index = 0; index < kept; ++index) {
        oracle.run(searched.make(index), 1000);
        for (const Address address : oracle.path().reached) missed.erase(address);
    }
    EXPECT_THAT(missed, ::testing::IsEmpty());
    EXPECT_LE(kept, 2);
}

} // namespace
} // namespace podlift::harness
