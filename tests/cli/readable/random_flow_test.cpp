// Loops, conditions and dropped flags are worked out from the flow, so they are tried on flows that nobody designed.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

// esi points to memory, and ebp limits the jumps backwards. No flag that is read is undefined.
class RandomRoutine {
public:
    explicit RandomRoutine(unsigned seed) : random_(seed), blocks_(between(4, 14)) {}

    std::string text() {
        std::string code;
        for (unsigned block = 0; block < blocks_; ++block) {
            code += fmt::format(".b{}:\n", block);
            for (unsigned left = between(0, 3); left > 0; --left) code += statement() + '\n';
            code += ending(block) + '\n';
        }
        return code + fmt::format(".b{}:\nret\n{}", blocks_, tables_);
    }

private:
    unsigned between(unsigned low, unsigned high) { return low + random_() % (high - low + 1); }
    std::string one_of(std::initializer_list<std::string> choices) {
        return choices.begin()[random_() % choices.size()];
    }

    std::string condition() {
        return one_of({"o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"});
    }
    std::string dword() { return one_of({"eax", "ebx", "ecx", "edx"}); }
    std::string byte() { return one_of({"al", "ah", "bl", "ch", "dl"}); }
    std::string memory() { return fmt::format("[esi+{}]", between(0, 4)); }
    std::string number() { return one_of({"0", "1", "-1", "2", "127", "-128"}); }

    std::string operands() {
        return one_of({dword() + ", " + dword(), dword() + ", " + number(), dword() + ", " + memory(),
                       memory() + ", " + dword(), byte() + ", " + byte(), byte() + ", " + number(),
                       one_of({"ax", "cx"}) + ", " + one_of({"bx", "dx", number()})});
    }
    std::string place() { return one_of({dword(), dword(), byte(), "cx", "dword " + memory()}); }

    std::string flag_setter() {
        return one_of(
            {one_of({"cmp ", "cmp ", "test ", "sub ", "add ", "and ", "or ", "xor ", "adc ", "sbb "}) + operands(),
             one_of({"cmp ", "test "}) + operands(), one_of({"inc ", "dec ", "neg "}) + place(),
             one_of({"shl ", "shr ", "sar ", "rcl "}) + place() + ", 1"});
    }

    std::string statement() {
        return one_of({flag_setter(), flag_setter(), "mov " + operands(), "not " + place(),
                       "lea " + dword() + ", [" + dword() + "+3]", "set" + condition() + ' ' + byte(),
                       "cmov" + condition() + ' ' + dword() + ", " + dword(),
                       one_of({"shl ", "shr ", "sar ", "rol "}) + place() + ", 5\ncmp " + operands()});
    }

    std::string ahead_of(unsigned block) {
        return fmt::format(".b{}", between(block + 1, std::min(blocks_, block + 5)));
    }

    std::string ending(unsigned block) {
        const std::string back = fmt::format(".b{}", between(block < 3 ? 0 : block - 3, block));
        switch (between(0, 9)) {
        case 0: return "";
        case 1: return "jmp " + ahead_of(block);
        case 2: return "dec ebp\njg " + back;
        case 3: return fmt::format("dec ebp\njs {}\n{}\nj{} {}", ahead_of(block), flag_setter(), condition(), back);
        case 4: return fmt::format("dec ebp\njs {}\njmp {}", ahead_of(block), back);
        case 5:
            tables_ += fmt::format(".t{}: dd {}, {}\n", block, ahead_of(block), ahead_of(block));
            return fmt::format("mov edi, {}\nand edi, 1\njmp [.t{} + edi*4]", dword(), block);
        case 6: return fmt::format("j{} {}", condition(), ahead_of(block));
        default:
            return fmt::format("{}\n{}\nj{} {}", flag_setter(), one_of({"", statement()}), condition(),
                               ahead_of(block));
        }
    }

    std::mt19937 random_;
    unsigned blocks_;
    std::string tables_;
};

TEST(RandomFlow, LiftsToTheSameBehaviour) {
    const unsigned count = wants_long_tests() ? 800 : 40;
    std::string code, manifest = "[binary]\ncases = 100\n";
    for (unsigned seed = 0; seed < count; ++seed) {
        const unsigned address = 0x401000 + 0x400 * seed;
        code += fmt::format("at_address {:#x}\nrandom{}:\n{}", address, seed, RandomRoutine(seed).text());
        manifest += fmt::format(R"([routine.random{}]
address = {:#x}
coverage = 0
search = false
inputs = """
local function value() return one(rand(-2, 2), 127, -128, 0x7fffffff, 0x80000000, word()) end
reg.eax, reg.ebx, reg.ecx, reg.edx, reg.ebp, reg.esi = value(), value(), value(), value(), rand(0, 9), buffer(8)
u32[reg.esi], u32[reg.esi + 4] = value(), value()
"""
)",
                                seed, address);
    }
    const Workspace here;
    assemble_pe(here / "guest.exe", code);
    here.write("routines.toml", manifest);
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--no-fallback"});
    for (unsigned seed = 0; seed < count; ++seed)
        ASSERT_EQ(ran.verdict(fmt::format("random{}", seed)), "match") << ran.output;
}

} // namespace
} // namespace podlift::testing
