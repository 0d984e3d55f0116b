#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

void expect_to_work_alone(const Workspace& here, const std::string& prefix) {
    EXPECT_EQ(here.run({"find", prefix, "-type", "l"}).output, "");
    const std::string program = here / prefix / "bin/podlift";
    const Ran with_its_own_manifest =
        here.run({program, "fuzz", build_dir() / "standin/WINPOD.EXE", "-r", "span_horizon", "--cases", "100"});
    EXPECT_EQ(with_its_own_manifest.status, 0) << with_its_own_manifest.output;
    EXPECT_THAT(with_its_own_manifest.output, HasSubstr(prefix + "/share/podlift/routines.toml"));

    write_guest(here, {{"adds", "add eax, ebx | ret"}});
    ASSERT_EQ(here.run({program, "lift", "guest.exe", "-o", "port"}).status, 0);
    here.edit("port/routines/adds.cpp", "add(", "sub(");
    EXPECT_THAT(here.run({program, "fuzz", "guest.exe", "--port", "port"}).output,
                HasSubstr("> 0x401000  add eax, ebx"));

    // It reads its own copy of the runtime, not the checkout's.
    here.write(prefix + "/share/podlift/runtime/marker.hpp", "");
    ASSERT_EQ(here.run({program, "lift", "guest.exe", "-o", "second"}).status, 0);
    EXPECT_TRUE(exists(here / "second/runtime/marker.hpp"));
}

TEST(Install, CanBeMoved) {
    const Workspace here;
    ASSERT_EQ(here.run({"cmake", "--install", build_dir(), "--prefix", here / "first"}).status, 0);
    rename(here / "first", here / "déjà vu");
    expect_to_work_alone(here, "déjà vu");
}

TEST(Install, TheDebianPackageNamesItsDependencies) {
    const Workspace here;
    const Ran packed = here.run({"cpack", "--config", build_dir() / "CPackConfig.cmake", "-B", here.path(), "-D",
                                 "CPACK_DEBIAN_FILE_NAME=podlift.deb"});
    ASSERT_EQ(packed.status, 0) << packed.output;
    EXPECT_THAT(here.run({"dpkg-deb", "--field", "podlift.deb", "Depends"}).output,
                ::testing::AllOf(HasSubstr("libunicorn"), HasSubstr("g++")));
    ASSERT_EQ(here.run({"dpkg-deb", "--extract", "podlift.deb", "root"}).status, 0);
    expect_to_work_alone(here, "root/usr");
}

TEST(Install, AnotherProjectsPortFollowsItsBinaryAndManifest) {
    const Workspace here;
    ASSERT_EQ(here.run({"cmake", "--install", build_dir(), "--prefix", here / "prefix"}).status, 0);
    here.write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.20)
        project(game CXX)
        find_package(podlift REQUIRED)
        podlift_add_port(BINARY guest.exe MANIFEST routines.toml)
        add_executable(game game.cpp)
        target_link_libraries(game port))");
    here.write("game.cpp", R"(#include "port.hpp"
        #include "runtime/process.hpp"
        int main() {
            podlift::Process process(port::program, port::image);
            process.call(port::answer);
            return static_cast<int>(process.cpu.eax);
        })");
    const auto build_and_run = [&] {
        const Ran built = here.run({"cmake", "--build", "out", "--parallel", "2"});
        EXPECT_EQ(built.status, 0) << built.output;
        return here.run({"out/game"}).status;
    };
    write_guest(here, {{"answer", "mov eax, 41 | ret | mov eax, 43 | ret"}});
    const Ran configured =
        here.run({"cmake", "-B", "out", "-G", "Ninja", "-DCMAKE_PREFIX_PATH=" + (here / "prefix").string()});
    ASSERT_EQ(configured.status, 0) << configured.output;
    EXPECT_EQ(build_and_run(), 41);
    here.edit("guest.exe", "\xb8\x29", "\xb8\x2a");
    EXPECT_EQ(build_and_run(), 42);
    here.edit("routines.toml", "0x401000", "0x401006");
    EXPECT_EQ(build_and_run(), 43);
}

} // namespace
} // namespace podlift::testing
