#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto code = R"(
at_address 0x401100
quotient:             ; eax = [esp+4] / [eax], and a copy of the divisor in a global
    mov ecx, [eax]
    mov eax, [esp+4]
    cdq
    idiv ecx
    mov [0x4f0000], ecx
    ret 4
at_address 0x401140
caller:
    push ebx
    call quotient
    inc eax
    ret
at_address 0x401180
remainder:            ; it relies on what quotient leaves in edx
    push ebx
    call quotient
    mov [0x4f0004], edx
    ret
at_address 0x4011c0
square:
    fld st0
    fmul st0, st0
    ret
)";

constexpr auto manifest = R"toml([binary]
cases = 100
[routine.quotient]
address = 0x401100
uses = ["eax"]
faults = [0x401107]
scratch = ["ecx", "edx", "flags", { address = 0x4f0000, size = 4 }]
inputs = "reg.eax = buffer(4) i32[reg.eax] = rand(-9, 9) stack(rand(-999, 999))"
[routine.caller]
address = 0x401140
scratch = ["ecx", "edx", "flags"]
inputs = "reg.eax = buffer(4) i32[reg.eax] = rand(1, 9) reg.ebx = rand(-999, 999)"
[routine.remainder]
address = 0x401180
inputs = "reg.eax = buffer(4) i32[reg.eax] = rand(1, 9) reg.ebx = rand(-999, 999)"
[routine.square]
address = 0x4011c0
scratch = ["x87_status"]
inputs = "x87(real(-9, 9))"
)toml";

constexpr auto quotient_in_c = R"(#include <stdlib.h>
#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(quotient, guest) {
    const int32_t divisor = podlift_load_i32(guest, guest->eax);
    if (divisor == 0) guest->fault(guest, PODLIFT_DIVIDE_FAULT);
    guest->eax = podlift_load_i32(guest, guest->esp + 4) / divisor;
    guest->esp += 4;
}
)";

constexpr auto others_in_cpp = R"(#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(caller, guest) {
    podlift_store_u32(guest, guest->esp -= 4, guest->ebx);
    guest->call(guest, "quotient");
    ++guest->eax;
}
PODLIFT_HAND_PORT(square, guest) {
    const double x = guest->pop(guest);
    guest->push(guest, x);
    guest->push(guest, x * x);
}
)";

constexpr auto all_in_rust = R"(include!(env!("PODLIFT_HAND_PORT"));
#[no_mangle]
pub extern "C" fn podlift_v1_quotient(guest: &mut podlift::Guest) {
    let divisor: i32 = guest.load(guest.eax);
    if divisor == 0 { guest.fault(podlift::DIVIDE_FAULT) }
    guest.eax = (guest.load::<i32>(guest.esp + 4) / divisor) as u32;
    guest.esp += 4;
}
#[no_mangle]
pub extern "C" fn podlift_v1_caller(guest: &mut podlift::Guest) {
    guest.esp -= 4;
    guest.store(guest.esp, guest.ebx);
    guest.call("quotient");
    guest.eax = guest.eax.wrapping_add(1);
}
#[no_mangle]
pub extern "C" fn podlift_v1_square(guest: &mut podlift::Guest) {
    let x = guest.pop();
    guest.push(x);
    guest.push(x * x);
}
)";

class Hand : public ::testing::Test {
protected:
    Hand() {
        assemble_pe(here / "a.exe", code);
        here.write("routines.toml", manifest);
        here.write("q.c", quotient_in_c);
        here.write("others.cpp", others_in_cpp);
    }

    Ran fuzz(Words more) const {
        more.insert(more.begin(), {"fuzz", "a.exe", "--jobs", "1"});
        return here.podlift(more);
    }

    Ran quotient_with(const std::string& from, const std::string& to) const {
        here.write("q.c", quotient_in_c);
        here.edit("q.c", from, to);
        return fuzz({"-r", "quotient", "--hand", "q.c"});
    }

    static void expect(const Ran& ran, int status, const std::string& text) {
        EXPECT_EQ(ran.status, status) << ran.output;
        EXPECT_THAT(ran.output, HasSubstr(text));
    }

    Workspace here;
};

TEST_F(Hand, ACalleesScratchMayBeLeftButNotUsed) {
    here.edit("routines.toml", "scratch = [\"ecx\", \"edx\", \"flags\"]\n", "");
    const Ran ran = fuzz({"--hand", "q.c"});
    EXPECT_EQ(ran.verdict("quotient"), "match") << ran.output;
    EXPECT_EQ(ran.verdict("caller"), "match");
    EXPECT_EQ(ran.routine("caller").at("hand_ports").at(0).at("name"), "quotient");
    EXPECT_EQ(ran.verdict("square"), "skipped");
    const auto& mismatch = ran.routine("remainder").at("mismatch");
    EXPECT_EQ(mismatch.at("address"), "0x401186");
    EXPECT_EQ(mismatch.at("chain").at(1).at("address"), "0x401107");
}

TEST_F(Hand, OnlyWhatTheEntryListsIsLeftOut) {
    const std::pair<std::string, std::string> writers[] = {
        {"\"ecx\", ", "0x401100"}, {"\"edx\", ", "0x401107"}, {", { address = 0x4f0000, size = 4 }", "0x401109"}};
    for (const auto& [item, writer] : writers) {
        here.write("routines.toml", manifest);
        here.edit("routines.toml", item, "");
        EXPECT_EQ(fuzz({"-r", "quotient", "--hand", "q.c"}).routine("quotient").at("mismatch").at("address"), writer);
    }
    here.edit("routines.toml", ", \"flags\"]", "]", "routine.caller");
    EXPECT_EQ(fuzz({"-r", "caller", "--hand", "others.cpp"}).routine("caller").at("mismatch").at("address"),
              "0x401146");
}

TEST_F(Hand, CallsLiftedCodeAndStubsAndUsesTheX87) {
    const Words both{"-r", "caller", "-r", "square", "--hand", "others.cpp"};
    expect(fuzz(both), 0, "the hand port of square ran");
    here.edit("routines.toml", "[routine.caller]\n",
              "[stub.quotient]\npops = 4\nstack = 1\nreturns = 7\n[routine.caller]\nstubs = ['quotient']\n");
    expect(fuzz(both), 0, "the hand port of caller ran");

    here.edit("others.cpp", "guest->ebx", "~guest->ebx");
    here.edit("others.cpp", "x * x", "static_cast<float>(x * x)");
    const Ran ran = fuzz(both);
    expect(ran, 1, "quotient: stack0 = ");
    EXPECT_EQ(ran.routine("square").at("mismatch").at("address"), "0x4011c2");
}

TEST_F(Hand, ALibraryThatTheEntryNames) {
    ASSERT_EQ(here.run({"cc", "-shared", "-fPIC", "-I", source_dir(), "q.c", "-o", "q.so"}).status, 0);
    here.edit("routines.toml", "uses", "hand_port = 'q.so'\nuses");
    expect(fuzz({"-r", "quotient"}), 0, "the hand port of quotient ran");
    EXPECT_EQ(fuzz({"-r", "remainder"}).status, 1);
    EXPECT_EQ(fuzz({"-r", "remainder", "--no-hand"}).status, 0);

    const Ran native = fuzz({"-r", "quotient", "--oracle", "native"});
    expect(native, 0, "the hand port of quotient ran");
}

TEST_F(Hand, FixturesReplayOnItWithTheSameScratch) {
    ASSERT_EQ(here.podlift({"export", "a.exe", "-o", "fixtures"}).status, 0);
    const auto replay = [&](Words more) {
        more.insert(more.begin(), {"replay", "a.exe", "fixtures"});
        return here.podlift(more);
    };
    const Ran ran = replay({"--hand", "q.c"});
    expect(ran, 1, "the hand port of quotient ran");
    EXPECT_EQ(ran.verdict("quotient"), "match") << ran.output;
    EXPECT_EQ(ran.verdict("caller"), "match");
    EXPECT_EQ(ran.verdict("square"), "skipped");
    EXPECT_EQ(ran.routine("remainder").at("mismatch").at("differences").at(0).at("what"), "[0x4f0004]");

    here.edit("routines.toml", "[routine.caller]\n", "hand_port = 'q.c'\n[routine.caller]\n");
    here.edit("routines.toml", "\"ecx\", ", "");
    EXPECT_EQ(replay({"-r", "quotient"}).routine("quotient").at("mismatch").at("differences").at(0).at("what"), "ecx");
    EXPECT_EQ(replay({"--no-hand"}).status, 0);
}

TEST_F(Hand, MergedShardsEqualTheSingleRun) {
    const Ran whole = fuzz({"--hand", "q.c"});
    for (const std::string shard : {"1", "2"}) {
        fuzz({"--hand", "q.c", "--shard", shard + "/2"});
        here.write(shard + ".json", here.read("report.json"));
    }
    const Ran merged = here.podlift({"merge", "a.exe", "1.json", "2.json"});
    expect(merged, 1, "the hand port of quotient ran");
    EXPECT_EQ(merged.report, whole.report);
}

TEST_F(Hand, Rust) {
    here.write("all.rs", all_in_rust);
    const Words three{"-r", "quotient", "-r", "caller", "-r", "square", "--hand", "all.rs"};
    expect(fuzz(three), 0, "the hand port of square ran");
    here.edit("all.rs", "guest.fault(podlift::DIVIDE_FAULT)", "panic!()");
    expect(fuzz(three), 1, "crashed: Aborted");
}

TEST_F(Hand, ACrashAnEndlessLoopAndAStrayAccessAreMismatches) {
    const std::string end = "guest->esp += 4;";
    expect(quotient_with(end, "*(volatile int*)8 = 0;"), 1, "crashed: Segmentation fault");
    expect(quotient_with(end, "abort();"), 1, "crashed: Aborted");
    expect(quotient_with(end, "for (;;) podlift_load_u8(guest, guest->esp);"), 1, "did not end");
    expect(quotient_with("guest->eax)", "guest->eax + 1)"), 1, "the port's outcome is \"memory");
    expect(quotient_with(end, end + "podlift_store_u8(guest, 0x4f0004, 1);"), 1,
           "the port changes [0x4f0004], which the original leaves alone");
    const Ran no_fault = quotient_with("guest->fault(guest, PODLIFT_DIVIDE_FAULT)", "return");
    EXPECT_EQ(no_fault.routine("quotient").at("mismatch").at("address"), "0x401107");
}

TEST_F(Hand, SaysWhyAFileIsOfNoUse) {
    expect(quotient_with("const int32_t", "const int33_t"), 3, "q.c does not compile");
    expect(quotient_with("PORT(quotient", "PORT(quotiant"), 3, "q.c has no function podlift_v1_NAME for a routine");
    expect(fuzz({"--hand", "absent.c"}), 2, "absent.c is not a file");
    expect(fuzz({"--hand", "routines.toml"}), 3, "must be a .c, .cpp");
    here.write("bad.so", "no library");
    expect(fuzz({"--hand", "bad.so"}), 3, "bad.so: it cannot be loaded");

    here.edit("routines.toml", "uses", "hand_port = 'others.cpp'\nuses");
    const Ran ran = fuzz({});
    expect(ran, 3, "others.cpp has no function podlift_v1_quotient");
    EXPECT_EQ(ran.verdict("square"), "match");
    here.edit("routines.toml", "\"ecx\"", "\"esp\"");
    expect(fuzz({}), 2, "routines.toml:8: 'esp' cannot be scratch");
}

} // namespace
} // namespace podlift::testing
