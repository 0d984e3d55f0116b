// Hand ports and the host's own bodies, in a program that links two ports.

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/cli/hand_shipped/library.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

constexpr auto host = R"(#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include "other/port.hpp"
#include "port/port.hpp"
#include "runtime/hand_port.h"
#include "runtime/process.hpp"
using namespace podlift;

static void show(const char* what, Process& process, Routine routine, u32 eax, std::initializer_list<u32> stack = {}) {
    process.cpu.eax = eax;
    const Outcome outcome = process.call(routine, stack);
    if (outcome.returned()) std::printf("%s %u\n", what, process.cpu.eax);
    else std::printf("%s: %s in %s\n", what, name_of(outcome.reason), process.name_at(process.cpu.eip));
}

static Address cell(Process& process, u32 value) {
    const Address address = process.allocate(4);
    process.memory.u32(address) = value;
    return address;
}

static const RoutineInfo& row(const std::string& name) {
    const RoutineInfo* found = port::program.routines;
    while (found->name != name) ++found;
    return *found;
}

static void hand_ports(Process& process) {
    show("c", process, port::quotient, cell(process, 7), {42});
    show("rust", process, port::twice, cell(process, 7));
    show("host", process, port::thrice, 4);
    show("direct", process, port::direct, 4);
    show("tail", process, port::tail, 4);
    process.cpu.ecx = row("thrice").address;
    show("indirect", process, port::indirect, 5);
    show("c fault", process, port::quotient, cell(process, 0), {42});
    show("rust fault", process, port::twice, 0);
    const Address mixed = cell(process, 10);
    process.cpu.edx = 30;
    show("import", process, port::blended, mixed);
    std::printf("stored %u\n", process.memory.u32(mixed).load());
    show("x87 import", process, port::rounded, cell(process, 21));

    Process second(other::program, other::image);
    show("other c", second, other::quotient, cell(second, 7), {42});
    show("other rust", second, other::twice, cell(second, 7));
}

static void replacements(Process& process) {
    show("no table", process, port::timed, 0);
    DOCUMENTED
    show("test stub", process, port::timed, 0);
    u32 answer = 500;
    process.replace("stubbed", [](podlift_guest* guest, void* data) { guest->eax = *static_cast<u32*>(data); }, &answer);
    show("supplied", process, port::timed, 0);
    std::printf("unknown name %d\n", process.replace("nowhere", [](podlift_guest*) {}));

    std::printf("has code %d\n", row("import_far_away").code != nullptr);
    process.cpu.ecx = row("import_far_away").address;
    show("by pointer", process, port::indirect, 0);
    process.replace("far_away", [](podlift_guest* guest) { guest->eax = 77; });
    show("by pointer", process, port::indirect, 0);

    process.replace("wave", [](podlift_guest* guest) { guest->push(guest, 0.5); });
    process.cpu.esi = cell(process, 0);
    show("x87 result", process, port::waved, 0);

    const auto held = std::make_shared<int>(100);
    process.replace("thrice", [held](podlift_guest* guest) { guest->eax = *held; });
    show("replaced", process, port::tail, 4);
    process.replace("thrice", nullptr, nullptr);
    show("restored", process, port::tail, 4);
    std::printf("owners %ld\n", held.use_count());

    process.replace("plain", [](podlift_guest*) { throw std::runtime_error("through a hand port"); });
    try {
        process.call(port::direct);
    } catch (const std::runtime_error& error) {
        std::printf("thrown %s\n", error.what());
    }
}

int main() {
    Process process(port::program, port::image);
    hand_ports(process);
    replacements(process);
}
)";

constexpr auto cmake_lists = R"(cmake_minimum_required(VERSION 3.16)
project(host CXX)
add_subdirectory(port)
add_subdirectory(other)
# Compiling the runtime once is enough.
get_target_property(sources other SOURCES)
list(FILTER sources EXCLUDE REGEX "^(runtime|x87)/")
set_property(TARGET other PROPERTY SOURCES ${sources})
add_executable(host host.cpp)
target_link_libraries(host PRIVATE other port)
)";

constexpr auto as_the_original = R"(c 6
rust 14
host 15
direct 271
tail 21
indirect 18
c fault: divide error in quotient
rust fault: memory access in twice
import 52
stored 20
x87 import 42
other c 6
other rust 14
no table: import in import_get_ticks
test stub: import in import_stubbed
supplied 502
unknown name 0
has code 0
by pointer: import in import_far_away
by pointer 77
x87 result 0
replaced 100
restored 21
owners 1
thrown through a hand port
)";

TEST(ShippedHandPorts, RunFromTheUsersOwnFilesBesideTheHostsBodies) {
    const Workspace here;
    write_library(here);
    required(here.podlift({"lift", "a.so", "-o", "port"}));
    std::filesystem::create_directory(here / "copy");
    for (const char* name : {"routines.toml", "blend.c", "my ports"})
        std::filesystem::copy(here / name, here / "copy" / name);
    required(here.podlift({"lift", "a.so", "-m", "copy/routines.toml", "-r", "quotient", "-r", "twice", "--name",
                           "other", "-o", "other"}));
    here.write("CMakeLists.txt", cmake_lists);
    here.write("host.cpp", host);
    here.edit("host.cpp", "DOCUMENTED", documented("process.replace"));
    required(here.run({"cmake", "-S", ".", "-B", "out", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                       "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=40"}));
    required(here.run({"cmake", "--build", "out"}));
    EXPECT_EQ(here.run({"out/host"}).output, as_the_original);

    here.edit("my ports/quotient.c", "/ divisor", "/ divisor + 1000");
    here.edit("my ports/twice.rs", "wrapping_mul(2)", "wrapping_mul(200)");
    here.edit("my ports/factor.hpp", "3", "30");
    const std::string edited = here.read("my ports/quotient.c");
    required(here.podlift({"lift", "a.so", "-o", "port"}));
    EXPECT_EQ(here.read("my ports/quotient.c"), edited);
    required(here.run({"cmake", "--build", "out"}));
    const std::string output = here.run({"out/host"}).output;
    EXPECT_THAT(output, HasSubstr("c 1006\nrust 1400\nhost 150\ndirect 406\ntail 210\nindirect 180\n"));
    EXPECT_THAT(output, HasSubstr("other c 6\nother rust 14\n"));
}

TEST(ShippedHandPorts, WhatCannotShipIsRefusedByName) {
    const Workspace here;
    write_library(here);
    here.edit("routines.toml", "my ports/twice.rs", "twice.so");
    EXPECT_THAT(here.podlift({"lift", "a.so", "-o", "port"}).output,
                HasSubstr("twice.so: the hand port of twice is a prebuilt library"));
    here.edit("routines.toml", "twice.so", "gone.c");
    EXPECT_THAT(here.podlift({"lift", "a.so", "-o", "port"}).output, HasSubstr("gone.c: there is no such hand port"));
    EXPECT_FALSE(std::filesystem::exists(here / "port"));

    required(here.podlift({"lift", "a.so", "-o", "port", "--no-hand"}));
    EXPECT_THAT(here.read("port/routines/twice.cpp"), ::testing::Not(HasSubstr("hand_port")));
    EXPECT_THAT(here.read("port/hand_ports/list.txt"), HasSubstr("podlift_v1_blend"));
}

} // namespace
} // namespace podlift::testing
