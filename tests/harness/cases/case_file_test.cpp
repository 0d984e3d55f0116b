#include "harness/cases/case_file.hpp"

#include "tests/harness/cases/scripts.hpp"

namespace podlift::testing {
namespace {

using namespace harness;

class CaseFile : public ScriptTest {
protected:
    Case read(std::string_view text) {
        write_file(file, text);
        return read_case(file);
    }

    Case with_everything() {
        Case made = make("stack(readonly(buffer(9))); x87(1.5); watch('a \"b\"', pitch, 4); again(); u8[pitch] = 3",
                         "u32[buffer(5000)] = 7");
        made.seed = ~u64{0};
        made.cpu.es = code_selector;
        made.cpu.flags.df = true;
        made.cpu.eip = made.next_calls.at(0).cpu.eip = 0;
        return made;
    }

    std::filesystem::path file = folder / "case.json";
};

TEST_F(CaseFile, HoldsTheWholeCase) {
    const Case made = with_everything();
    save_case(file, made);
    EXPECT_TRUE(same(read_case(file), made));
}

TEST_F(CaseFile, IsShortToWriteByHand) {
    const Case written = read(
        "\xef\xbb\xbf{\"routine\": \"crc32\",\r\n"
        R"(
        "registers": {"eax": "0XAB", "ecx": -1}, "stack": [0, "0x30000010", 9], "x87": {"stack": [1.5]},
        "memory": {"regions": [{"address": "0x30000010", "size": 9}],
                   "patches": [{"address": "0x30000010", "text": "12"}, {"address": "0x30000012", "bytes": "FF 0a"}]}})");
    const Cpu& cpu = written.cpu;
    EXPECT_EQ(std::tuple(cpu.eax, cpu.ecx, cpu.edx, cpu.flags), std::tuple(0xabU, 0xffffffff, 0U, Flags{}));
    EXPECT_EQ(std::tuple(cpu.fpu.control, cpu.fpu.occupied), std::tuple(0x27f, 0x80));
    EXPECT_EQ(cpu.fpu.st(0), (x87::Float80{0xc000000000000000, 0x3fff}));
    EXPECT_EQ(cpu.esp, make("").cpu.esp);
    EXPECT_LT(cpu.esp - written.setup->regions.at(0).address, written.setup->regions[0].size);
    EXPECT_EQ(dword_at(written, cpu.esp), return_address);
    EXPECT_EQ(dword_at(written, cpu.esp + 8), 0x30000010U);
    EXPECT_EQ(dword_at(written, 0x30000010), 0x0aff3231U);
    EXPECT_THAT(written.memory.regions, ElementsAre(Region{0x30000000, 0x1000, true, 0}));
}

TEST_F(CaseFile, GivesThePlaceAndCauseOfEachMistake) {
    const std::pair<std::string, std::string> mistakes[] = {
        {"{\n\"routine\": }", "parse error at line 2"},
        {"[]", "the case must be an object"},
        {std::string(33, '['), "it nests over the limit of 32 levels"},
        {R"({"routine": "\")" + std::string(33, '[') + R"(", "x87": 1})", "x87 must be an object"},
        {"{}", "routine is missing"},
        {R"({"format": 2, "future": 1})", "the case has format 2"},
        {R"({"registers": {"eac": 1}})", "registers has the unknown key 'eac'; the nearest is 'eax'"},
        {R"({"registers": {"eax": "0x100000000"}})", "registers.eax must be a number or a hex string"},
        {R"({"x87": {"stack": ["0x3fff"]}})", "x87.stack[0] must be a number, or 0x and 20 hex digits"},
        {R"({"memory": {"patches": [{"address": 1, "bytes": "abc"}]}})", "memory.patches[0].bytes must be pairs"},
        {R"({"memory": {"regions": [{"address": "0xfffff000", "size": 9999}]}})", "memory.regions[0] runs past"},
    };
    for (const auto& mistake : mistakes) {
        EXPECT_THAT(error_of([&] { read(mistake.first); }),
                    ::testing::StartsWith(file.string() + ": " + mistake.second));
    }
}

TEST_F(CaseFile, IsReadOrRefusedWhenCorrupt) {
    save_case(file, with_everything());
    const std::string original = read_file(file);
    u64 accepted = 0;
    for (u64 seed = 0; seed < rounds(3000); ++seed) {
        const std::string message = error_of([&] { read(corrupt(original, seed)); });
        ASSERT_THAT(message, ::testing::AnyOf("no error", ::testing::StartsWith(file.string()))) << seed;
        accepted += message == "no error" ? 1 : 0;
    }
    EXPECT_GT(accepted, 0U);
}

} // namespace
} // namespace podlift::testing
