#include <gmock/gmock.h>

#include <algorithm>

#include "lifter/flow/program.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/paths.hpp"

// The assembler says where the targets are: each guest labels its transfer `site`, and its targets with `target`.
namespace podlift::testing {
namespace {

using namespace lifter;
using ::testing::IsEmpty;

constexpr auto prelude = R"(bits 32
%assign targets 0
%macro target 0-1
    global target_%[targets]
    target_%[targets]:
    %1
    %assign targets targets + 1
%endmacro
%macro run 2+
    %rep %1
        target
        %2
    %endrep
    target
%endmacro
%define THREE_WAYS dd way0, way1, way2
%macro three_ways 1+
    way0: target
    inc eax
    %1
    way1: target
    dec eax
    %1
    way2: target
    not eax
    %1
%endmacro
global start
section .text
start:
)";

class Targets : public ::testing::Test {
protected:
    // `|` also ends a line. Every target is exported.
    void assemble(std::string code) {
        std::ranges::replace(code, '|', '\n');
        write_file(folder / "guest.asm", prelude + code + "\n");
        for (const std::vector<std::string>& command :
             {std::vector<std::string>{"nasm", "-f", "elf32", folder / "guest.asm", "-o", folder / "guest.o"},
              {"ld", "-m", "elf_i386", "-e", "start", folder / "guest.o", "-o", folder / "guest"}}) {
            const ProgramResult result = run_program(command);
            ASSERT_EQ(result.status, 0) << result.output;
        }
        image = load_image(folder / "guest");
    }

    Address at(std::string_view symbol) const { return image.resolve_symbol(symbol); }

    std::set<Address> labelled_targets() const {
        std::set<Address> targets;
        for (const Symbol& symbol : image.symbols) {
            if (symbol.name.starts_with("target_")) targets.insert(symbol.address);
        }
        return targets;
    }

    const Site& recover(const std::set<Address>& listed = {}, const CodeHints& hints = {},
                        const CodeHints& learned = {}) {
        program = recover_program(image, {at("start")}, listed, hints, learned);
        return program.sites.at(at("site"));
    }

    void expect_targets(const std::string& code, bool is_open) {
        SCOPED_TRACE(code);
        ASSERT_NO_FATAL_FAILURE(assemble(code));
        const Site& site = recover();
        EXPECT_EQ(site.targets, labelled_targets());
        EXPECT_EQ(site.is_open, is_open);
        const bool has_callees =
            std::ranges::any_of(program.sites, [](const auto& each) { return each.second.flow == Flow::call; });
        if (!is_open && !has_callees) {
            EXPECT_EQ(program.functions.size(), 1U);
        }
    }
    void expect_closed(const std::string& code) { expect_targets(code, false); }
    void expect_open(const std::string& code) { expect_targets(code, true); }

    ScratchDir folder;
    Image image;
    Program program;
};

const std::string ways = "| three_ways ret | section .data | way: dd 0 | ways: THREE_WAYS | dd -1";
const std::string span_loop =
    "mov edx, [esp + 4] | next: mov ecx, [ways + edx * 4] | mov [way], ecx | site: jmp [way] | three_ways jmp done |"
    "global done | done: dec edx | jns next | ret | section .data | ways: THREE_WAYS | way: dd 0";

TEST_F(Targets, ATablesEntryIsFollowedThroughMemory) {
    expect_closed(span_loop);
    expect_closed("mov ecx, [ways + eax * 4] | mov [way], ecx | times 300 inc ecx | site: jmp [way]" + ways);
    expect_closed(
        "mov ecx, [ways + eax * 4] | mov [way], ecx | call idle | mov edx, [way] | site: jmp edx | idle: ret" + ways);
    expect_closed("push dword [ways + eax * 4] | push ebx | test edx, edx | jz on | inc ecx | on: pop ebx | site: ret" +
                  ways);
    expect_closed(
        "sub esp, 8 | mov ecx, [ways + eax * 4] | mov [esp + 4], ecx | push 1 | call callee | push eax |"
        "site: jmp [esp + 8] | callee: ret 4" +
        ways);
    expect_closed(
        "push ebp | mov ebp, esp | push eax | mov eax, [ways + eax * 4] | mov [ebp - 4], eax | call ebx |"
        "site: jmp [ebp - 4]" +
        ways);
    expect_closed("mov ecx, [ways + eax * 4] | mov [esi + 8], ecx | add esi, 4 | site: jmp [esi + 4]" + ways);
    expect_closed("push dword [ways + eax * 4] | pop dword [way] | site: call [way] | ret" + ways);
}

TEST_F(Targets, EveryPathCounts) {
    expect_closed(
        "mov dword [way], way0 | jz site | mov dword [way], way1 | jc site | mov ecx, way2 | mov [way], ecx |"
        "site: jmp [way]" +
        ways);
    expect_closed("mov ecx, way0 | mov edx, way1 | cmovz ecx, edx | jc site | mov ecx, way2 | site: jmp ecx" + ways);
    expect_closed(
        "mov ebx, one | site: jmp ebx | one: target | mov ebx, two | jmp site | two: target | mov ebx, three |"
        "jmp site | three: target | ret");
    expect_closed(
        "mov ecx, 1 | jz on | mov ecx, 2 | on: mov edx, ecx | add edx, edx | lea ecx, [body + ecx + edx] |"
        "site: jmp ecx | body: add eax, 3 | target | add eax, 3 | target | ret");
}

TEST_F(Targets, TablesHaveManyShapes) {
    const std::string code = " | three_ways ret | section .data | dd -1 | ";
    expect_closed("site: jmp [ways + eax * 4]" + code + "ways: dd way0, 0, 0, way1, 0, way2, -1");
    expect_closed("site: jmp [ways + eax * 4]" + code + "dd way0 | ways: dd way1, way2, -1");
    expect_closed("site: jmp [ways + eax * 4]" + code + "ways: THREE_WAYS | other: dd 0, start");
    expect_closed("site: jmp [ways - 4 + eax * 4] | setup: mov [count], eax | ret" + code +
                  "count: dd 0 | ways: THREE_WAYS");
    expect_closed("sub eax, 3 | site: jmp [ways + 12 + eax * 4]" + code + "ways: dd way0, way1, way2, -1");
    expect_closed("site: jmp [ways + eax * 4]" + code +
                  "ways: THREE_WAYS | others: dd case | section .text |"
                  "times 20 int3 | jmp [others + eax * 4] | case: ret");
    expect_closed("site: jmp [ways + eax * 4]" + code + "ways: THREE_WAYS | patches: dd way2 + 1");
    expect_closed("neg eax | site: jmp [ways + 8 + eax * 4]" + code + "ways: THREE_WAYS");
    expect_closed("sub eax, 'a' | site: jmp [ways + eax * 4]" + code + "ways: THREE_WAYS");
    expect_closed("lea eax, [eax * 3] | site: jmp [ways + eax * 4]" + code + "ways: dd way0, 1, 2, way1, 3, 4, way2");
    expect_closed("mov eax, [kinds + eax * 4] | site: jmp [ways + eax * 4]" + code +
                  "ways: THREE_WAYS | kinds: dd 0, 0");
    expect_closed("and eax, 1 | and ebx, 1 | lea eax, [ebx + eax * 2] | site: jmp [ways + eax * 4]" + code +
                  "ways: dd way0, way1, way2, way0, start");
    expect_closed("cmp dword [esp + 4], 2 | ja way0 | mov eax, [esp + 4] | site: jmp [ways + eax * 4]" + code +
                  "ways: dd way0, way1, way2, start");
}

TEST_F(Targets, AComputedJumpFindsEveryRepetition) {
    const std::string threes = "| body: run 16, add eax, byte 3 | end: ret | db 'text after the code'";
    expect_closed("mov ecx, 16 | sub ecx, [esp + 4] | lea ecx, [body + ecx * 3] | xor eax, eax | site: jmp ecx" +
                  threes);
    expect_closed("imul ecx, [esp + 4], 3 | add ecx, body | site: jmp ecx | db 'abcdef'" + threes);
    expect_closed("mov eax, 3 | mul dword [esp + 4] | add eax, body | site: jmp eax" + threes);
    expect_closed("imul ecx, -3 | add ecx, end | site: jmp ecx" + threes);
    expect_closed("mov edx, ecx | shl ecx, 1 | add edx, ecx | mov ecx, end | sub ecx, edx | push ecx | site: ret" +
                  threes);
    expect_closed("movzx ecx, byte [count] | neg ecx | lea ecx, [end + ecx * 3] | site: call ecx | ret" + threes +
                  "| section .data | count: db 2");
    expect_closed("lea ecx, [body - 3 + ecx * 3] | mov [way], ecx | site: jmp [way]" + threes +
                  "| section .data | way: dd 0");
    expect_closed(
        "call here | here: pop ebx | lea ecx, [ecx * 3] | lea ecx, [ebx + ecx + body - here] | site: jmp ecx" + threes);
    expect_closed(
        "call thunk | here: add ebx, end - here | imul ecx, 3 | sub ebx, ecx | site: jmp ebx |"
        "thunk: mov ebx, [esp] | ret" +
        threes);
    expect_closed("add ecx, body | site: jmp ecx | body: run 8, inc eax | ret");
    expect_closed(
        "shl ecx, 3 | add ecx, body | site: jmp ecx | body: | %assign n 1 | %rep 9 | target | mov al, [esi + n] |"
        "add al, dl | mov [edi + n], al | %assign n n + 1 | %endrep | target | ret");
    // The mask allows more than there is.
    expect_open("and ecx, 31 | lea ecx, [body + ecx * 3] | site: jmp ecx" + threes + "| times 64 db 1");
    expect_open("add ecx, body | site: jmp ecx" + threes);
}

TEST_F(Targets, ALongRunThatIsCalledIsNotCopiedForEachTarget) {
    expect_closed("lea ecx, [body + ecx * 3] | site: call ecx | ret | body: run 1100, add eax, byte 3 | ret");
}

TEST_F(Targets, APatchedTransferFindsWhatIsStored) {
    expect_closed(
        "mov eax, [esp + 4] | add eax, eax | add al, 4 | neg al | mov [site + 1], al | jmp tail |"
        "run 20, add al, 1 | tail: dec ecx | db 0x90 | target | site: jnz short tail | target | ret");
    expect_closed(
        "lea eax, [eax * 3] | mov [site + 1], eax | site: jmp near body | body: run 70, add eax, byte 3 | ret");
    expect_closed(
        "imul eax, -3 | add eax, end - after | mov [site + 1], eax | site: call end | after: ret |"
        "run 5, add eax, byte 3 | end: ret");
    expect_closed(
        "mov byte [site + 1], way1 - way0 | jz site | mov byte [site + 1], way2 - way0 | site: jmp short way0" + ways);
    expect_closed("mov eax, [ways + eax * 4] | sub eax, way0 | mov [site + 1], eax | site: jmp near way0" + ways);
    expect_closed("and eax, 3 | mov al, [steps + eax] | mov [site + 1], al | site: jmp short way0" + ways +
                  "| steps: db 0, way1 - way0, way2 - way0, 0");
    expect_closed("mov eax, [ways + eax * 4] | mov [load + 1], eax | load: mov ecx, 0x12345678 | site: jmp ecx" + ways);
    expect_open("mov [site + 1], eax | site: jmp near way | way: target | ret");
    expect_open("site: jmp short way0 | way0: target | ret | way1: target | ret | setup: mov byte [site + 1], 1 | ret");
}

TEST_F(Targets, WhatTheCodeDoesNotShowIsOpen) {
    expect_open("mov eax, [ecx] | site: call [eax + 4] | ret");
    expect_open("site: jmp eax");
    expect_open("push eax | site: ret");
    expect_open("add dword [esp], 4 | site: ret");
    expect_open(
        "site: call [way] | ret | one: target | ret | two: target | ret | setup: mov dword [way], two | ret |"
        "section .data | way: dd one");
    expect_open("jz site | mov ecx, one | site: jmp ecx | one: target | ret");
    expect_open(
        "and eax, 3 | site: call [ways + eax * 4] | ret | three_ways ret | section .data | ways: dd way0, way1, 0, "
        "way2");
    expect_open("site: jmp [ways + eax * 4] | setup: mov [ways + ebx * 4], ecx | ret" + ways);
    expect_open("push one | mov eax, esp | call ebx | site: jmp [ebp - 4] | one: ret");
}

TEST_F(Targets, ReturnsAndConstantPointersAreClosed) {
    expect_closed("push start | call callee | site: ret | callee: ret 4");
    expect_closed("push start | call ebx | site: ret");
    expect_closed("pop edx | add esp, 8 | push edx | site: ret");
    expect_closed("pop edx | site: jmp edx");
    expect_closed("site: call [way] | ret | one: target | ret | section .rodata | way: dd one");
}

TEST_F(Targets, OnlyTheManifestClosesASite) {
    assemble("fld1 | site: call eax | after: fstp st0 | ret | one: ret");
    const CodeHints one{.targets = {{at("site"), {at("one")}}}}, comes_back{.targets = {{at("site"), {at("after")}}}};
    EXPECT_TRUE(recover({}, {}, one).is_open);
    EXPECT_EQ(program.sites.at(at("site")).targets, std::set{at("one")});
    EXPECT_FALSE(program.functions.at(at("start")).fast_x87);
    EXPECT_TRUE(recover({}, comes_back, one).is_open);
    EXPECT_FALSE(recover({}, one).is_open);
    EXPECT_TRUE(program.functions.at(at("start")).fast_x87);

    assemble("site: call [ways + eax * 4] | after: ret" + ways);
    EXPECT_FALSE(recover({}, {}, {.targets = {{at("site"), {at("way1"), at("after")}}}}).is_open);
    EXPECT_TRUE(recover({}, {}, {.targets = {{at("site"), {at("start")}}}}).is_open);
}

TEST_F(Targets, AListedRoutineStaysOneUnlessItLeadsBack) {
    assemble("site: jmp [ways + eax * 4] | three_ways jmp start | section .data | ways: THREE_WAYS");
    recover(labelled_targets());
    EXPECT_EQ(program.functions.at(at("start")).tail_callees, labelled_targets());

    assemble(span_loop);
    recover(labelled_targets());
    EXPECT_EQ(program.functions.size(), 1U);
}

TEST_F(Targets, AnExportIsALabelIfItRejoins) {
    assemble("site: jz aside | back: jc other | ret | global aside, other | aside: inc eax | jmp back | other: ret");
    recover();
    EXPECT_EQ(program.functions.at(at("start")).tail_callees, std::set{at("other")});
    EXPECT_THAT(program.functions.at(at("other")).tail_callees, IsEmpty());
    EXPECT_EQ(program.functions.size(), 2U);
}

} // namespace
} // namespace podlift::testing
