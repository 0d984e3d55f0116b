#include "lifter/flow/program.hpp"

#include <gmock/gmock.h>

#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;
using ::testing::HasSubstr;

constexpr Address entry = 0x401000;

class Recovery : public ::testing::Test {
protected:
    Program recover(std::string_view code) const {
        write_file(folder / "code.bin", code);
        return recover_program(load_image(folder / "code.bin", {.base = entry, .raw = true}), {entry}, {}, {});
    }

    std::string assembled(const std::string& source) const {
        write_file(folder / "code.asm", source);
        const ProgramResult result = run_program({"nasm", "-f", "bin", folder / "code.asm", "-o", folder / "out.bin"});
        EXPECT_EQ(result.status, 0) << result.output;
        return read_file(folder / "out.bin");
    }

    ScratchDir folder;
};

// What the emitter relies on: wherever control goes, there is a label or a function.
bool is_closed(const Program& program, const Function& function, const Site& site) {
    const auto can_go_to = [&](Address address) {
        return function.body.contains(address) ||
               (function.tail_callees.contains(address) && program.functions.contains(address));
    };
    const auto can_call = [&](Address address) { return program.functions.contains(address); };
    return (!site.continues || can_go_to(site.instruction->next())) &&
           (site.flow == Flow::call ? std::ranges::all_of(site.targets, can_call)
                                    : std::ranges::all_of(site.targets, can_go_to));
}

TEST_F(Recovery, CorruptCodeGivesAClosedProgram) {
    const std::string original = assembled(read_file(source_dir() / "tests/fuzzers/seeds/code.asm"));
    std::set<std::size_t> sizes;
    for (u64 seed = 0; seed < rounds(500); ++seed) {
        const Program program = recover(corrupt(original, seed) + "\xcc\xcc\xcc\xcc");
        sizes.insert(program.sites.size());
        for (const auto& [start, function] : program.functions) {
            for (const Address address : function.body)
                ASSERT_TRUE(is_closed(program, function, program.sites.at(address))) << seed;
        }
    }
    EXPECT_GT(sizes.size(), 20U);
}

// With the last byte of the padding, the `mov` also reads as `add [eax + callee], bh`.
TEST_F(Recovery, TakingAnAddressIsNoStoreIntoTheCode) {
    const Program program =
        recover(assembled("bits 32\norg 0x401000\ndb 0x8d, 0x76, 0x00\nmov eax, callee\ncall eax\nret\ncallee: sub "
                          "esp, 28\nadd esp, 28\nret"));
    EXPECT_FALSE(program.sites.at(entry + 11).patched_opcode);
}

TEST_F(Recovery, AStoreWithManyPrefixesStillPatches) {
    const Program program = recover(assembled(
        "bits 32\norg 0x401000\nmov [es: nosplit ecx*2 + patched + 1], ax\npatched: mov edx, 0x12345678\nret"));
    EXPECT_TRUE(program.sites.at(entry + 9).patched_immediate);
}

TEST_F(Recovery, CallsNestAsDeepAsTheyLike) {
    const Program program = recover(assembled("bits 32\ntimes 50000 db 0xe8, 1, 0, 0, 0, 0xc3\nret"));
    EXPECT_EQ(program.call_tree(entry).size(), 50'001U);
    EXPECT_TRUE(program.functions.at(entry).returns);
}

TEST_F(Recovery, RefusesTooManyInstructions) {
    EXPECT_THAT(error_of([&] { recover(std::string(500'001, '\x90')); }), HasSubstr("more than 500000 instructions"));
}

TEST_F(Recovery, RefusesTooManyTargets) {
    const std::string code = assembled(R"(bits 32
org 0x401000
%rep 250
    call [table + eax * 4]
%endrep
callees: times 4096 ret
table:
%assign i 0
%rep 4096
    dd callees + i
%assign i i + 1
%endrep
)");
    EXPECT_THAT(error_of([&] { recover(code); }), HasSubstr("more than 1000000 targets"));
}

} // namespace
} // namespace podlift::testing
