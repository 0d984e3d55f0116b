// A port on Windows, by way of MinGW and Wine, and as far as it can be tried here on macOS.

#include <gmock/gmock.h>
#include <png.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/cli/folder/building.hpp"
#include "tests/cli/folder/wine.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::HasSubstr;

// The routines of the second port are compiled into the program, so that the runtime is compiled only once.
constexpr auto windows_project = R"cmake(cmake_minimum_required(VERSION 3.16)
project(on_windows CXX)
add_subdirectory(port)
file(GLOB scene_sources "${SCENE}/*.cpp")
list(FILTER scene_sources EXCLUDE REGEX "/main.cpp$")
target_sources(main PRIVATE ${scene_sources})
target_include_directories(main PRIVATE "${SCENE}")

file(GLOB deep_sources deep/routines/*.cpp)
add_executable(deep deep.cpp deep/port.cpp deep/image.cpp ${deep_sources})
target_include_directories(deep BEFORE PRIVATE deep)
target_link_libraries(deep PRIVATE port -static)
set_source_files_properties(deep.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
)cmake";

constexpr auto scene_program = R"(
#include <fstream>

#include "scene.hpp"

int main() {
    scene::Game game;
    const auto pixels = scene::draw_scene(game);
    std::ofstream("frame", std::ios::binary).write(reinterpret_cast<const char*>(pixels.data()), 2 * pixels.size());
})";

constexpr auto deep_program = R"(
#include <windows.h>

#include <cfenv>
#include <cstdio>
#include <thread>

#include "deep.hpp"

static void call(podlift::Routine routine, podlift::u32 argument) {
    podlift::Process process(deep::program, deep::image, "Spiel \xc3\xbc\xe6\x97\xa5.exe");
    const podlift::Outcome outcome = process.call(routine, {argument});
    std::printf("%s %u at %x;", name_of(outcome.reason), process.cpu.eax, outcome.returned() ? 0 : process.cpu.eip);
}

static unsigned long long committed_megabytes(const podlift::Process& process) {
    unsigned long long committed = 0;
    MEMORY_BASIC_INFORMATION region;
    for (unsigned long long offset = 0; offset < 1ULL << 32; offset += region.RegionSize) {
        VirtualQuery(process.memory.host(0) + offset, &region, sizeof region);
        if (region.State == MEM_COMMIT) committed += region.RegionSize;
    }
    return committed >> 20;
}

int main() {
    call(deep::descend, 250000);
    call(deep::fault_below, 200000);
    std::thread([] { call(deep::fault_below, 3); }).join();
    std::fesetround(FE_UPWARD);
    call(deep::third, 0);
    std::printf("%s;", std::fegetround() == FE_UPWARD ? "upward" : "changed");
    try {
        podlift::Process(deep::program, deep::image, "absent.exe");
    } catch (const podlift::ImageError& error) {
        std::printf("%.21s;", error.what());
    }
    const podlift::Process process(deep::program, deep::image, "guest.exe");
    std::printf("%s", committed_megabytes(process) < 64 ? "reserved" : "committed");
})";

const std::vector<GuestRoutine> deep_routines{
    {"descend", "mov ecx, [esp+4] | xor eax, eax | .down: jecxz .done | dec ecx | call .down | inc eax | .done: ret"},
    {"fault_below",
     "mov ecx, [esp+4] | xor eax, eax | .down: jecxz .fault | dec ecx | inc eax | call .down | ret |"
     "times 0x20 - ($ - fault_below) nop | .fault: mov ecx, [ecx] | ret"},
    // It gives the low half of the double nearest to 1/3, which is one more when rounded upward.
    {"third", "push 3 | fld1 | fidiv dword [esp] | push eax | fstp qword [esp] | pop eax | pop ecx | ret"},
};

// The scene's own test holds this picture to the frame that Linux draws, with the port and with Unicorn.
std::string frame_from_linux() {
    png_image image{.version = PNG_IMAGE_VERSION};
    if (png_image_begin_read_from_file(&image, (source_dir() / "docs/scene.png").c_str()) == 0) return {};
    image.format = PNG_FORMAT_RGB;
    std::vector<png_byte> channels(PNG_IMAGE_SIZE(image));
    if (png_image_finish_read(&image, nullptr, channels.data(), 0, nullptr) == 0) return {};
    std::string frame;
    for (std::size_t i = 0; i < channels.size(); i += 3) {
        const unsigned pixel = channels[i] >> 3 << 11 | channels[i + 1] >> 2 << 5 | channels[i + 2] >> 3;
        frame += {static_cast<char>(pixel), static_cast<char>(pixel >> 8)};
    }
    return frame;
}

TEST(Windows, DrawsTheFrameThatLinuxDrawsAndSurvivesDeepCallsAndFaults) {
    const Workspace here;
    fs::copy(standin(), here / "WINPOD.EXE");
    ASSERT_TRUE(succeeds(here.podlift({"lift", "WINPOD.EXE", "-m", pod_manifest(), "--external-image", "-o", "port"})));
    write_guest(here, deep_routines);
    ASSERT_TRUE(succeeds(here.podlift({"lift", "guest.exe", "--name", "deep", "--external-image", "-o", "deep"})));
    fs::copy(here / "guest.exe", here / "Spiel \xc3\xbc\xe6\x97\xa5.exe");
    here.write("CMakeLists.txt", windows_project);
    here.write("port/main.cpp", scene_program);
    here.write("deep.cpp", deep_program);
    ASSERT_TRUE(builds(here, ".",
                       {"-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix",
                        "-DSCENE=" + (source_dir() / "examples/scene").string()}));

    ASSERT_TRUE(succeeds(wine().run(here, "out/port/main.exe")));
    ASSERT_EQ(here.read("frame").size(), 640U * 480 * 2);
    EXPECT_TRUE(here.read("frame") == frame_from_linux());
    EXPECT_THAT(wine().run(here, "out/deep.exe").output,
                HasSubstr("returned 250000 at 0;memory access 200000 at 401120;memory access 3 at 401120;"
                          "returned 1431655765 at 0;upward;absent.exe is missing;reserved"));
}

// Debian has no headers of macOS, so those of Linux stand in. What this shows is that the assembly suits Mach-O.
TEST(MacOS, TheStackSwitchAssemblesForArm64) {
    const Workspace here;
    const Ran preprocessed =
        here.run({"clang++-19", "-std=c++20", "--target=aarch64-linux-gnu", "-D__APPLE__", "-E", "-I", source_dir(),
                  source_dir() / "runtime/host_stack.cpp", "-o", "host_stack.ii"});
    ASSERT_TRUE(succeeds(preprocessed));
    ASSERT_TRUE(
        succeeds(here.run({"clang++-19", "-std=c++20", "--target=arm64-apple-macos11", "-w", "-c", "host_stack.ii"})));
    EXPECT_THAT(here.run({"file", "host_stack.o"}).output, HasSubstr("Mach-O 64-bit arm64 object"));
}

} // namespace
} // namespace podlift::testing
