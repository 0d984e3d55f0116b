// A port in a program of the user's: on a small stack, in other floating-point modes, and built with other options.

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "tests/cli/shipped/host/sample.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;

// Most take a count, and loop or recurse that many times.
const std::vector<GuestRoutine> routines{
    {"nothing", "ret"},
    {"flood_fill", "mov ecx, [esp+4] | xor eax, eax | .fill: jecxz .done | dec ecx | call .fill | inc eax | .done: ret",
     "stack(one(10, 64000))"},
    {"bottom_out",
     "mov ecx, [esp+4] | xor eax, eax | .down: jecxz .bottom | dec ecx | call .down | inc eax | ret |"
     ".bottom: call nothing | ret"},
    {"inline_data",
     "mov ecx, [esp+4] | xor eax, eax | .next: call .add_word | dw 3 | dec ecx | jnz .next | ret |"
     ".add_word: xchg esi, [esp] | movzx edx, word [esi] | add eax, edx | add esi, 2 | xchg esi, [esp] | ret",
     "stack(307200)"},
    {"dropped",
     "mov ecx, [esp+4] | xor eax, eax | .next: jecxz .done | call .drop | ud2 | .done: ret |"
     ".drop: add esp, 4 | inc eax | dec ecx | jmp .next"},
    {"alternating",
     "mov ecx, [esp+4] | xor eax, eax | .next: jecxz .done | call .first | ud2 | .done: ret |"
     ".first: pop edx | push eax | call .second | ud2 |"
     ".second: add esp, 8 | add eax, 2 | dec ecx | jmp .next"},
    {"long_jump",
     "mov ecx, [esp+4] | xor eax, eax | mov ebx, esp | .next: jecxz .done | call .outer | ud2 |"
     ".done: ret | .outer: push eax | call .inner | ud2 |"
     ".inner: mov esp, ebx | inc eax | dec ecx | jmp .next"},
    {"kept_in_ebp",
     "mov ecx, [esp+4] | xor eax, eax | .next: call .keep | loop .next | ret |"
     ".keep: pop ebp | call .count | jmp ebp | .count: inc eax | ret"},
    {"calculate",
     "call nothing | fld qword [eax] | fmul qword [eax+8] | fadd qword [eax+16] | fdiv qword [eax+8] |"
     "fst qword [eax+24] | fst dword [eax+32] | fistp dword [eax+36] |"
     "fld dword [eax+32] | fmul dword [eax+32] | fmul dword [eax+32] | fadd dword [eax+32] | fstp qword [eax+40] |"
     "fild qword [eax] | fmul dword [eax+32] | fstp qword [eax+48] | ret",
     "local b = buffer(56); for i = 0, 2 do f64[b + 8 * i] = real(1, 9) end; reg.eax = b"},
    {"baked", "mov eax, 5 | ret"},
    {"patched", "mov eax, 5 | ret"},
    {"set_patched", "mov [patched + 1], edx | ret"},
    {"divide_late", "fld qword [eax] | call nothing | fdiv qword [eax+8] | fstp qword [eax+16] | ret"},
    {"chop", "push 0xe7f | fldcw [esp] | pop ecx | ret"},
    {"single", "push 0x7f | fldcw [esp] | pop ecx | ret"},
    {"unmask", "fnclex | push 0x25f | fldcw [esp] | pop ecx | ret"},
    {"push_five", "push 5 | fild dword [esp] | pop ecx | ret"},
    {"pop_one", "fstp st0 | ret"},
    {"free_top", "ffree st0 | ret"},
    {"own_stack",
     "mov ecx, [esp+4] | lea edi, [esp-0x8000] | xor eax, eax | call .down | ret |"
     ".down: pop dword [edi] | add edi, 4 | jecxz .up | dec ecx | call .down | inc eax |"
     ".up: sub edi, 4 | jmp [edi]"},
};

// The target is where inline_data's callee returns to.
void write_routines(const Workspace& here) {
    write_guest(here, routines, "[code]\ntargets = { '0x40131f' = [0x40130d] }\n");
}

#ifdef __x86_64__

// What the host's x87 makes of the routine `calculate`.
std::string samples_from_the_hardware() {
    std::string samples;
    for (const std::uint16_t control_word : {0x27f, 0x37f, 0x7f}) {
        for (int k = 1; k <= 2000; ++k) {
            Sample sample{k / 7.0, 1 + k / 13.0, -k / 3.0, 0, 0, 0, 0, 0, control_word};
            const std::uint16_t usual = 0x37f;
            asm volatile(
                "fldcw %1; fldl (%0); fmull 8(%0); faddl 16(%0); fdivl 8(%0);"
                "fstl 24(%0); fsts 32(%0); fistpl 36(%0);"
                "flds 32(%0); fmuls 32(%0); fmuls 32(%0); fadds 32(%0); fstpl 40(%0);"
                "fildll (%0); fmuls 32(%0); fstpl 48(%0); fldcw %2"
                :
                : "r"(&sample), "m"(control_word), "m"(usual)
                : "memory", "st(7)");
            samples.append(reinterpret_cast<const char*>(&sample), sizeof sample);
        }
    }
    return samples;
}

struct Toolchain {
    std::string name;
    Words compiler;
    bool is_long = false;
    Words emulator = {};

    bool has(const std::string& option) const { return std::ranges::count(compiler, option) != 0; }
};

// None of these forbids fused multiply-adds.
const std::vector<Toolchain> toolchains{
    {"gcc_O0_unchecked", {"g++", "-O0", "-DPODLIFT_UNCHECKED"}},
    {"gcc_O2_native", {"g++", "-O2", "-march=native"}},
    {"clang_O2_native", {"clang++-19", "-O2", "-march=native", "-ffp-contract=fast"}, true},
    {"gcc_sanitized", {"g++", "-O1", "-fsanitize=address"}, true},
    {"aarch64", {"aarch64-linux-gnu-g++", "-O2", "-static"}, true, {"qemu-aarch64"}},
};

class Shipped : public ::testing::TestWithParam<Toolchain> {
protected:
    // Including a folder's files in one is quicker than compiling each.
    void write_as_one(const std::string& file, const Words& folders) const {
        std::string text;
        for (const std::string& folder : folders) {
            for (const auto& entry : std::filesystem::recursive_directory_iterator(here / "port" / folder)) {
                if (entry.path().extension() == ".cpp") text += "#include \"" + entry.path().string() + "\"\n";
            }
        }
        here.write(file, text);
    }

    void build() const {
        write_routines(here);
        const Ran lifted = here.podlift({"lift", "guest.exe", "-o", "port"});
        ASSERT_EQ(lifted.status, 0) << lifted.output;
        write_as_one("library.cpp", {"runtime", "x87"});
        write_as_one("routines.cpp", {"routines"});
        Words command = GetParam().compiler;
        command.insert(command.end(),
                       {"-std=c++20", "-pthread", "-Iport", "library.cpp", "routines.cpp", "port/port.cpp",
                        "port/image.cpp", source_dir() / "tests/cli/shipped/host/host.cpp", "-o", "host"});
        const Ran built = here.run(command);
        ASSERT_EQ(built.status, 0) << built.output.substr(0, 3000);
    }

    std::string host(const Words& arguments) const {
        Words command = GetParam().emulator;
        command.emplace_back("./host");
        command.insert(command.end(), arguments.begin(), arguments.end());
        // After exit() in an interceptor, LeakSanitizer does not search the thread's own stack.
        const Ran ran = here.run(command, {"ASAN_OPTIONS=detect_leaks=0"});
        return ran.status == 0 ? ran.output : ran.output + "and failed";
    }

    static bool can_limit_memory() { return GetParam().emulator.empty() && !GetParam().has("-fsanitize=address"); }

    void expect_any_depth() const {
        EXPECT_EQ(host({"call", "flood_fill", "250000"}), "250000\n");
        EXPECT_EQ(host({"call", "own_stack", "1000"}), "1000\n");
        EXPECT_THAT(host({"call", "own_stack", "5000"}), AnyOf("5000\n", "unknown target\n"));
        // The innermost call leaves 500 in eax, and the outermost adds 300 on its way back.
        EXPECT_EQ(host({"nest"}), "500\n400\n800\nthrown by the host\n");
        if (!GetParam().has("-DPODLIFT_UNCHECKED")) {
            EXPECT_EQ(host({"call", "flood_fill", "300000"}), "memory access\n");
        }
        // Only unoptimised frames are sure to need a second segment.
        if (GetParam().has("-O0")) {
            EXPECT_EQ(host({"call_in_little_memory", "flood_fill", "250000"}), "calls nested too deeply\n");
        }
    }

    // Unoptimised frames for every turn would not fit in one segment.
    void expect_no_frames_for_abandoned_calls() const {
        const std::string call = can_limit_memory() ? "call_in_little_memory" : "call";
        const int turns = !can_limit_memory() ? 1000 : wants_long_tests() ? 2'000'000 : 60'000;
        const std::pair<const char*, int> steps[] = {
            {"inline_data", 3}, {"dropped", 1}, {"alternating", 2}, {"long_jump", 1}, {"kept_in_ebp", 1}};
        for (const auto& [routine, step] : steps)
            EXPECT_EQ(host({call, routine, std::to_string(turns)}), std::to_string(turns * step) + "\n") << routine;
    }

    void expect_the_hardwares_results_in_any_mode() const {
        here.write("samples", samples_from_the_hardware());
        EXPECT_THAT(host({"modes"}), ::testing::MatchesRegex("0 0 0 0 0\n.*\nupward\n"));
    }

    void expect_no_silent_patch() const {
        EXPECT_EQ(host({"patch"}), "5\nstore into lifted code 0\n8\n9\nstore into lifted code\n");
        EXPECT_THAT(host({"store"}),
                    HasSubstr(GetParam().has("-DPODLIFT_UNCHECKED") ? "store into lifted code\n"
                                                                    : "podlift: store into lifted code at 0x401901"));
    }

    // The routine was lifted for a callee that leaves the x87 alone. It divides st0, which was 1, by 10.
    void expect_no_wrong_value_after_a_surprising_callee() const {
        EXPECT_THAT(here.read("port/routines/divide_late.cpp"), HasSubstr("PODLIFT_FAST_X87"));
        const std::string trap = "x87 stack beyond its declared depth\n", indefinite = "fff8000000000000\n";
        EXPECT_EQ(host({"callback", "nothing"}), "3fb999999999999a\n");
        EXPECT_EQ(host({"callback", "chop"}), "3fb9999999999999\n");
        EXPECT_EQ(host({"callback", "single"}), "3fb99999a0000000\n");
        EXPECT_EQ(host({"callback", "unmask"}), "unmasked x87 exception\n");
        EXPECT_THAT(host({"callback", "push_five"}), AnyOf("3fe0000000000000\n", trap));
        EXPECT_THAT(host({"callback", "pop_one"}), AnyOf(indefinite, trap));
        EXPECT_THAT(host({"callback", "free_top"}), AnyOf(indefinite, trap));
    }

    Workspace here;
};

// One test, because the build is most of its time.
TEST_P(Shipped, IsRightOrStopsByName) {
    if (GetParam().is_long && !wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG";
    ASSERT_NO_FATAL_FAILURE(build());
    expect_any_depth();
    expect_no_frames_for_abandoned_calls();
    expect_the_hardwares_results_in_any_mode();
    expect_no_silent_patch();
    expect_no_wrong_value_after_a_surprising_callee();
}

INSTANTIATE_TEST_SUITE_P(Toolchains, Shipped, ::testing::ValuesIn(toolchains),
                         [](const auto& info) { return info.param.name; });

#endif

TEST(CompilerOptions, ThatBreakExactnessAreRefusedByName) {
    const Workspace here;
    const auto expect_refusal = [&](const std::string& compiler, const Words& options) {
        Words command{compiler, "-O2",     "-w",    "-c",
                      "-o",     "probe.o", "-xc++", source_dir() / "x87/tiers/host_doubles.hpp"};
        command.emplace_back("-std=c++20");
        ASSERT_EQ(here.run(command).status, 0);
        command.insert(command.end(), options.begin(), options.end());
        const Ran ran = here.run(command);
        EXPECT_NE(ran.status, 0) << compiler << " " << options[0];
        EXPECT_THAT(ran.output, ::testing::ContainsRegex("podlift.*build without.*" + options[0])) << compiler;
    };
    for (const char* compiler : {"g++", "clang++-19"}) {
        for (const char* option : {"-ffast-math", "-Ofast", "-funsafe-math-optimizations", "-freciprocal-math",
                                   "-fno-signed-zeros", "-ffinite-math-only"})
            expect_refusal(compiler, {option});
        expect_refusal(compiler, {"-ffast-math", "-fno-finite-math-only"});
        expect_refusal(compiler, {"-ffast-math", "-fsigned-zeros"});
        expect_refusal(compiler, {"-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"});
    }
    expect_refusal("g++", {"-fsingle-precision-constant"});
    expect_refusal("clang++-19", {"-fno-honor-nans"});
#ifdef __x86_64__
    expect_refusal("g++", {"-mfpmath=387"});
#endif
}

TEST(Harness, TakesDeepAndAbandonedCallsAndUndoesAHandPortsRounding) {
    const Workspace here;
    write_routines(here);
    here.write("chop.c", R"(
        #include <fenv.h>
        #include "runtime/hand_port.h"
        PODLIFT_HAND_PORT(nothing, guest) { fesetround(FE_TOWARDZERO); })");
    const Ran deep =
        here.podlift({"fuzz", "guest.exe", "-r", "flood_fill", "-r", "inline_data", "--cases", "2", "--jobs", "1"});
    EXPECT_EQ(deep.verdict("flood_fill"), "match") << deep.output;
    EXPECT_EQ(deep.verdict("inline_data"), "match") << deep.output;
    const Ran rounded = here.podlift({"fuzz", "guest.exe", "-r", "calculate", "--hand", "chop.c", "--jobs", "1"});
    EXPECT_EQ(rounded.verdict("calculate"), "match") << rounded.output;
}

} // namespace
} // namespace podlift::testing
