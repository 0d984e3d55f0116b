#include "tests/harness/cases/scripts.hpp"

namespace podlift::testing {
namespace {

using namespace harness;
using RealInputs = ScriptTest;

TEST_F(RealInputs, AVariableInThePlaceOfARegisterIsCaught) {
    EXPECT_THAT(failure("reg.ebx = 1\neax = 5"), HasSubstr(".toml:5: 'eax = ...' sets a variable of Lua"));
    EXPECT_THAT(failure("esi = buffer(4) u32[esi] = 1"), HasSubstr("Write reg.esi"));
    EXPECT_THAT(failure("dl = 3"), HasSubstr("Write reg.dl"));
    EXPECT_THAT(failure("", "ecx = 3"), HasSubstr("Write reg.ecx"));
    EXPECT_THAT(failure("u32[edi] = 0"), HasSubstr("the register is reg.edi"));

    passes("local eax = 5");
    passes("eax = 5 reg.eax = eax");
    passes("dx, cx = 1, 2 cx = cx + dx assert(cx == 3) cx = 0");
}

TEST_F(RealInputs, MapGivesMemoryAtAFixedAddress) {
    const Case made = make("u32[map(0xa0000, 64000) + 8] = 7 assert(u32[0x30000ffc] == 9)",
                           "map(0x30000ffc, 8) u32[0x30000ffc] = 9 map(0x30000000, 0x3000)");
    EXPECT_EQ(dword_at(made, 0xa0008), 7U);
    EXPECT_EQ(made.memory.regions.at(0).size, 0x10000U);

    passes("local fixed = map(0x20180000, 0x100000) assert(buffer(16) > fixed + 0x100000)");
    passes("map(0x401000, 16) assert(u32[0x401100] == u32[routine.main])");
    EXPECT_THAT(failure("map(0, 16)"), HasSubstr("from 0x10000"));
    EXPECT_THAT(failure("map(0x20040000, 16)"), HasSubstr("lies among the stack and the buffers"));
}

TEST_F(RealInputs, FileReadsWhatTheManifestNames) {
    write_file(folder / "pal.bin", std::string("a\0\r\n\xff", 5));
    const auto failure_of = [&](const char* inputs) {
        return error_of([&] { generator(inputs, "", "[binary.files]\npalette = 'pal.bin'\ngone = 'no.bin'").make(0); });
    };
    EXPECT_EQ(failure_of(R"(assert(file("palette") == "a\0\r\n\xff" and file("palette", 2, 2) == "\r\n"))"),
              "no error");
    EXPECT_THAT(failure_of("file('palette', 3, 3)"), HasSubstr("has 5 bytes"));
    EXPECT_THAT(failure_of("file('pal.bin')"), HasSubstr("has no 'pal.bin'"));
    EXPECT_THAT(failure_of("file('gone')"), HasSubstr("no.bin: cannot read"));
}

TEST_F(RealInputs, ExchangeHoldsForEveryCall) {
    const Case made = make("reg.eax, reg.edx = 1, 2 again() reg.eax, reg.edx = 3, 4", "exchange('eax', 'edx')");
    EXPECT_EQ(std::pair(made.cpu.eax, made.cpu.edx), std::pair(2U, 1U));
    EXPECT_EQ(made.cpu_of(1).edx, 3U);
    EXPECT_THAT(failure("", "exchange('eax', 'esp')"), HasSubstr("other than esp"));
}

} // namespace
} // namespace podlift::testing
