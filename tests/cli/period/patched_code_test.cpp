// Code that changes its own instructions, and code that is made at run time.

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/cli/period/shipped.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

const std::vector<GuestRoutine> patching{
    {"flipped",
     "mov dl, 0x40 | cmp dword [esp + 4], 0 | jge .set | mov dl, 0x48 | .set: mov [.step], dl | mov ecx, 5 |"
     "xor eax, eax | .step: inc eax | dec ecx | jnz .step | ret",
     "stack(rand(-5, 5))"},
    {"planted",
     "mov ecx, [esp + 4] | lea ecx, [.unrolled + ecx + ecx * 2] | mov dl, [ecx] | mov byte [ecx], 0xc3 | xor eax, eax |"
     "call .unrolled | mov [ecx], dl | ret | .unrolled: | %assign i 1 | %rep 12 | add eax, byte i | %assign i i + 1 |"
     "%endrep | ret",
     "stack(rand(0, 11))"},
    // The ModRM byte chooses among fadd, fmul, fsub and fdiv, and the search must not take it for an operand.
    {"x87_modrm",
     "mov al, [esp + 4] | and al, 5 | shl al, 3 | or al, 0xc1 | mov [.op + 1], al | push 3 | fild dword [esp] |"
     "mov dword [esp], 12 | fild dword [esp] | .op: fadd st0, st1 | fistp dword [esp] | fstp st0 | pop eax | ret",
     "stack(one(0, 1, 4))"},
    // One instruction becomes two.
    {"jump_to_nops",
     "mov word [.skip], 0x03eb | cmp dword [esp + 4], 0 | jz .go | mov word [.skip], 0x9090 | .go: mov eax, 1 |"
     ".skip: jmp short .out | add eax, 6 | .out: ret",
     "stack(rand(0, 1))"},
    {"opcode_and_operand",
     "mov eax, [esp + 8] | mov [.op + 1], eax | mov byte [.op], 5 | cmp dword [esp + 4], 0 | jz .go |"
     "xor byte [.op], 0x28 | .go: mov eax, 100 | .op: add eax, strict dword 0 | ret",
     "stack(rand(0, 1), word())"},
    {"through_table",
     "mov eax, [esp + 4] | mov ecx, 2 | .patch: mov edx, [.table + ecx * 4 - 4] | mov [edx], eax | loop .patch |"
     "xor ecx, ecx | lea eax, [ecx + 0x12345678] | .a: lea eax, [eax + 0x12345678] | .b: ret | .table: dd .a - 4, .b - "
     "4",
     "stack(word())"},
};

TEST(PatchedCode, EachVariantShipsAndAnyOtherStops) {
    const Workspace here;
    write_guest(here, patching);
    // Stores to constant addresses, and tables of addresses, are foreseen.
    expect_matches(here, "guest.exe",
                   {"-r", "flipped", "-r", "jump_to_nops", "-r", "opcode_and_operand", "-r", "through_table"});
    EXPECT_FALSE(exists(here / "routines.learned.toml"));
    EXPECT_THAT(here.podlift({"inspect", "guest.exe", "-r", "flipped"}).routine("flipped").at("patched"),
                ::testing::ElementsAre("0x401018"));

    expect_matches(here, "guest.exe");
    EXPECT_EQ(shipped_output(here, "guest.exe", R"(
        for (const int slope : {-1, 1}) show(flipped, {podlift::u32(slope)});
        for (const unsigned count : {10, 0}) show(planted, {count});
        for (const unsigned operation : {0, 1, 4}) show(x87_modrm, {operation});
        for (const unsigned is_on : {0, 1}) show(jump_to_nops, {is_on});
        for (const unsigned subtracts : {0, 1}) show(opcode_and_operand, {subtracts, 7});
        show(through_table, {21});
        process.memory.u8(0x401113 + 7) = 0x90;
        show(planted, {5});)"),
              "-5;5;55;0;15;36;9;1;7;107;93;42;patched to an unknown instruction at 40111a;");

    here.edit("port/routines/flipped.cpp", "dec(flags, eax)", "inc(flags, eax)");
    const Ran wrong = here.podlift({"fuzz", "guest.exe", "-r", "flipped", "--port", "port"});
    EXPECT_EQ(wrong.routine("flipped").at("mismatch").at("disassembly"), "dec eax") << wrong.output;
}

// Without a new instance of Unicorn now and then, its translations of this one case take several hundred MB.
TEST(PatchedCode, RunsInFlatMemoryHoweverOftenItIsPatched) {
    const Workspace here;
    write_guest(here, {{"spans",
                        "mov ecx, [esp + 4] | xor eax, eax | .span: mov [.step + 1], ecx | jmp .step |"
                        ".step: mov edx, strict dword 0 | %rep 14 | add eax, edx | mov bl, [0x4f0100] |"
                        "mov [0x4f0000], bl | %endrep | dec ecx | jnz .span | ret",
                        "stack(30000)"}});
    const Ran ran =
        here.run({"time", "-f", "%M", "-o", "kilobytes", podlift_program(), "run", "guest.exe", "--engine", "unicorn"});
    // 14 times the sum of the numbers up to 30,000, modulo 2^32.
    EXPECT_THAT(ran.output, HasSubstr("0x77859350"));
    EXPECT_LT(std::stoul(here.read("kilobytes")), 150'000U);
}

TEST(GeneratedCode, IsRefusedWithItsWriterAndTeachesNothing) {
    const std::string emit = "mov byte [edi], 5 | mov [edi + 1], eax | mov byte [edi + 5], 0xc3 |";
    const Workspace here;
    write_guest(here, {{"in_bss", "mov edi, 0x4f0000 |" + emit + "call edi | ret"},
                       {"called_directly", "mov edi, 0x4f1000 |" + emit + "jmp 0x4f1000"},
                       {"in_filler", "mov edi, .room |" + emit + "jmp .room | .room: times 40 nop | ret"},
                       {"in_buffer", emit + "call edi | ret", "reg.edi = buffer(8)"},
                       {"loaded", "call edi | ret", R"(reg.edi = buffer(4); put(reg.edi, "\x83\xc0\x07\xc3"))"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe"});
    for (const auto& routine : ran.report.at("routines")) {
        EXPECT_EQ(routine.at("verdict"), "error") << ran.output;
        EXPECT_THAT(routine.dump(), HasSubstr("generated code"));
    }
    EXPECT_THAT(ran.output, HasSubstr("`call edi` at 0x40100f goes to 0x4f0000"));
    for (const char* writer : {"0x401005", "0x401105", "0x401205", "0x401300"})
        EXPECT_THAT(ran.output, HasSubstr(std::string("written by `mov byte ptr [edi], 0x5` at ") + writer));
    EXPECT_FALSE(exists(here / "routines.learned.toml"));

    std::filesystem::remove(here / "routines.toml");
    EXPECT_THAT(here.podlift({"fuzz", "guest.exe", "--address", "0x401000"}).output, HasSubstr("generated code"));
}

} // namespace
} // namespace podlift::testing
