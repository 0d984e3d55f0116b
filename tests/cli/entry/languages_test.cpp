// One port, called from C++, C and Rust. The library that Cargo builds serves all three.

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/cli/entry/cargo.hpp"
#include "tests/cli/entry/hosts.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

GuestRoutine typed(const std::string& name, const std::string& signature, const std::string& code) {
    return {name, code + " | ret", "", "signature = '" + signature + "'"};
}

std::vector<GuestRoutine> routines() {
    return {
        typed("spoil", "void (ptr address @eax)", "fld1 | std | push eax | mov eax, [eax] | pop eax"),
        typed("parts", "i32 (u8 a @ah, i8 b @cl, u16 c @dx, i8 d @ebx, i16 e @si)",
              "movzx eax, ah | movsx ecx, cl | movzx edx, dx | movsx esi, si |"
              "add eax, ecx | add eax, edx | add eax, ebx | add eax, esi"),
        typed("both_bytes", "u8 @ch (u8 a @al, u8 b @ah)", "mov ch, al | sub ch, ah"),
        typed("divide", "{i32 quotient @eax, i32 rest @edx} (i64 n @edx:eax, i32 d @ebp)", "idiv ebp"),
        typed("word_product", "u32 @dx:ax (u16 a @ax, u16 b @di)", "mul di"),
        typed("on_stack", "long long on_stack(int a, short b, long long c)",
              "mov eax, [esp+4] | imul dword [esp+8] | add eax, [esp+12] | adc edx, [esp+16]"),
        typed("floats", "double (float a, double b, f80 c)",
              "fld dword [esp+4] | fmul qword [esp+8] | fld tword [esp+16] | faddp | ret 24"),
        typed("negate", "f32 @eax (f32 x @edi)", "lea eax, [edi + 0x80000000]"),
        typed("twice", "f64 @edx:eax (f64 x @ecx:ebx)", "mov eax, ebx | lea edx, [ecx + 0x100000]"),
        typed("in_place", "u32 @stack2 (u32 x @stack2, u32 y @stack0)", "inc dword [esp+12]"),
        typed("differs", "bool (bool a, bool b @ebx)", "mov eax, [esp+4] | xor eax, ebx | shl eax, 4 | mov ah, 1"),
        typed("deep", "{f32 kept @st0, f80 ratio @st1} (f64 a @st0, f32 b @st1, f80 c @st2)", "fdivrp st2, st0"),
        typed("third", "f32 ()", "push 3 | fld1 | fidiv dword [esp] | pop ecx"),
        typed("no_result", "f64 ()", "nop"),
        typed("class", "u32 (u32 new @eax, u32 fn @edx, u32 process @ebx, u32 result @ecx, u32 errno, u32 math_union)",
              "add eax, edx | add eax, ebx | add eax, ecx | add eax, [esp+4] | add eax, [esp+8]"),
        typed("type", "u32 ()", "mov eax, 1"),
        typed("self", "u32 ()", "mov eax, 2"),
        typed("process_new", "u32 ()", "mov eax, 3"),
        typed("restrict", "u32 ()", "mov eax, 4"),
        typed("tick", "void ()", "inc dword [0x4f0000]"),
        typed("ticks", "u32 (ptr address @eax)", "call tick | mov eax, [0x4f0000]"),
        // Their hand ports give other values than they do, and so show which of the two has run.
        {"in_c", "mov eax, 1 | ret", "", "signature = 'u32 ()'\nhand_port = 'in_c.c'"},
        {"in_rust", "mov eax, 1 | ret", "", "signature = 'u32 ()'\nhand_port = 'in_rust.rs'"},
        {"untyped", "mov ebp, esi | adc ebp, [esp+4] | sub ebp, [esp+8] | fchs | fld1 | ret 8"},
    };
}

constexpr auto c_hand_port = R"(#include "runtime/hand_port.h"
PODLIFT_HAND_PORT(in_c, guest) { guest->eax = 2; }
)";

constexpr auto rust_hand_port = R"(include!(env!("PODLIFT_HAND_PORT"));
#[no_mangle]
pub extern "C" fn podlift_v1_in_rust(guest: &mut podlift::Guest) { guest.eax = 3; }
)";

constexpr auto kernel_manifest = R"toml([routine.transform_axis]
address = 0x401300
signature = "void (ptr objects @eax, u32 count @edx, ptr vertices @esi, ptr out @edi)"
)toml";

// All that the second port has of its own. It shares the runtime of the first.
constexpr auto kernel_sources = R"(#include "port.cpp"
#include "image.cpp"
#include "routines/transform_axis.cpp"
#include "interface/entry_points.cpp"
#include "interface/c_interface.cpp"
)";

constexpr auto host_crate = R"toml([package]
name = "host"
version = "0.1.0"
edition = "2021"

[dependencies]
math = { path = "math" }
)toml";

std::string find_file(const fs::path& folder, const std::string& name) {
    for (const auto& file : fs::recursive_directory_iterator(folder)) {
        if (file.path().filename() == name) return file.path();
    }
    return "no " + name;
}

TEST(EntryPoints, PassEveryKindOfLocationFromCppCAndRust) {
    const Workspace here;
    write_guest(here, routines(), "[globals]\nmatch = 0x4f0000\nunion = 0x4f0010\n");
    here.write("in_c.c", c_hand_port);
    here.write("in_rust.rs", rust_hand_port);
    here.write("kernels.toml", kernel_manifest);
    here.write("kernels.cpp", kernel_sources);
    here.write("Cargo.toml", host_crate);
    here.write("src/main.rs", rust_host);
    here.write("host.cpp", cpp_host);
    here.write("host.c", c_host);
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "--name", "math", "--external-image", "-o", "math"}).status, 0);
    ASSERT_EQ(here.podlift({"lift", kernels_exe(), "-m", "kernels.toml", "--name", "kernels", "-o", "kernels"}).status,
              0);

    // Debian's Rust is the oldest that a port promises to build with. The other tests use the one on the PATH.
    Words environment = quick_cargo();
    environment.emplace_back("RUSTC=/usr/bin/rustc");
    ASSERT_TRUE(is_quiet_success(here.run({"/usr/bin/cargo", "build", "--offline"}, environment)));
    // Outside Cargo, the unused helpers of the hand port in Rust would need Rust's own library.
    const std::string library = find_file(here / "target", "libmath_lifted.a");
    for (const Words& command :
         std::vector<Words>{{"c++", "-std=c++20", "-Wall", "-Wextra", "-Imath", "host.cpp", library,
                             "-Wl,--gc-sections", "-o", "from_cpp"},
                            {"c++", "-std=c++20", "-Wall", "-Wextra", "-Ikernels", "-c", "kernels.cpp"},
                            {"cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-c", "host.c"},
                            {"c++", "host.o", "kernels.o", library, "-Wl,--gc-sections", "-o", "from_c"}}) {
        ASSERT_TRUE(is_quiet_success(here.run(command)));
    }
    for (const char* program : {"./from_cpp", "./from_c", "target/debug/host"})
        EXPECT_EQ(here.run({program}).output, "done\n") << program;

    // An edit reaches the crate, and a compiler that is not there is named.
    here.edit("math/routines/type.cpp", "eax = 1", "eax = no_such_name");
    const Words again{"/usr/bin/cargo", "build", "--offline"};
    EXPECT_THAT(here.run(again, environment).output, ::testing::HasSubstr("no_such_name"));
    environment.emplace_back("CXX=no-such-compiler");
    EXPECT_THAT(here.run(again, environment).output, ::testing::HasSubstr("cannot run \"no-such-compiler\""));
}

} // namespace
} // namespace podlift::testing
