#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class HandX87 : public ::testing::Test {
protected:
    // eax = the integer of (a + b + c) / d, for the four floats at esi
    HandX87() {
        write_guest(here,
                    {{"f",
                      "fld dword [esi] | fadd dword [esi+4] | fadd dword [esi+8] | fdiv dword [esi+12] | "
                      "fst qword [esi+16] | fistp dword [esi] | mov eax, [esi] | ret",
                      "reg.esi = buffer(24) for i = 0, 12, 4 do f32[reg.esi + i] = real(1, 9) * one(1e-6, 1, 1e3) end",
                      "control_words = [0x27f, 0x37f, 0xc7f]\nscratch = ['x87_status']"}});
    }

    Ran fuzz(const std::string& file, const std::string& text) const {
        here.write(file, text);
        return here.podlift({"fuzz", "guest.exe", "--hand", file});
    }

    static std::string in_cpp(const std::string& quotient, const std::string& integer = "quotient.to_i32()") {
        return R"(#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(f, guest) {
    const auto at = [&](int i) { return podlift::Real(guest, podlift_load_f32(guest, guest->esi + 4 * i)); };
    const podlift::Real quotient = )" +
               quotient + R"(;
    podlift_store_f64(guest, guest->esi + 16, quotient.to_f64());
    podlift_store_u32(guest, guest->esi, guest->eax = )" +
               integer + ");\n}\n";
    }

    std::string cause_of(const std::string& text) const {
        const Ran ran = fuzz("f.cpp", text);
        const auto& causes = ran.routine("f").at("mismatch").at("lookalikes");
        return causes.empty() ? ran.output : causes[0].at("address").get<std::string>();
    }

    Workspace here;
};

TEST_F(HandX87, IsExactInCppAndRust) {
    const Ran cpp = fuzz("f.cpp", in_cpp("(at(0) + at(1) + at(2)) / at(3)"));
    EXPECT_EQ(cpp.verdict("f"), "match") << cpp.output;
    const Ran rust = fuzz("f.rs", R"(include!(env!("PODLIFT_HAND_PORT"));
#[no_mangle]
pub extern "C" fn podlift_v1_f(guest: &mut podlift::Guest) {
    let [a, b, c, d] = [0, 4, 8, 12].map(|offset| guest.real(guest.load::<f32>(guest.esi + offset)));
    let quotient = podlift_check!(guest, 0x40100b, st0, (a + b + c) / d);
    guest.store(guest.esi + 16, quotient.to::<f64>());
    guest.eax = quotient.to::<i32>() as u32;
    guest.store(guest.esi, guest.eax);
})");
    EXPECT_EQ(rust.verdict("f"), "match") << rust.output;
}

TEST_F(HandX87, SlipsOfArithmeticAreFoundByTheirResults) {
    EXPECT_EQ(cause_of(in_cpp("(at(0) + (at(1) + at(2))) / at(3)")), "0x401005");
    EXPECT_EQ(cause_of(in_cpp("(at(0) + at(1) + at(2)) * (podlift::Real(guest, 1) / at(3))")), "0x401008");
    EXPECT_EQ(cause_of(in_cpp("(at(0) + at(1) + at(2)) / at(3)", "int32_t(quotient.to_f64())")), "0x40100e");
}

TEST(Skeleton, CompilesInEachLanguageAndListsWhatTheRoutineLeaves) {
    const Workspace here;
    write_guest(here,
                {{"f", "mov ecx, [esp+4] | mov [0x4f0000], ecx | imul eax, [0x4f0000], 3 | ret 4", "stack(word())"}});
    for (const char* file : {"f.c", "f.cpp", "f.rs"}) {
        const Ran written = here.podlift({"skeleton", "guest.exe", "-r", "f", "-o", file});
        EXPECT_THAT(written.output,
                    ::testing::AllOf(HasSubstr("\"ecx\""), HasSubstr("{ address = 0x4f0000, size = 4 }")));
        // It does no work yet.
        EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "--hand", file}).verdict("f"), "mismatch") << file;
    }
    here.write("f.c", "mine");
    EXPECT_EQ(here.podlift({"skeleton", "guest.exe", "-r", "f", "-o", "f.c"}).status, 2);
    EXPECT_EQ(here.read("f.c"), "mine");
}

TEST(HandShrinking, StaysWithinWhatTheInputsAllow) {
    const Workspace here;
    write_guest(here, {{"f", "xor eax, eax | .next: add eax, 3 | loop .next | ret", "reg.ecx = rand(5, 900)",
                        "scratch = ['ecx', 'flags']"}});
    here.write("f.c",
               "#include \"runtime/hand_port.h\"\nPODLIFT_HAND_PORT(f, guest) { guest->eax = 2 * guest->ecx; }\n");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--hand", "f.c"});
    EXPECT_THAT(ran.output, ::testing::ContainsRegex("eax +0x0+f +0x0+a\n"));
}

} // namespace
} // namespace podlift::testing
