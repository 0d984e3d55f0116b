#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

// The two routines lie in the middle of others that are the same in every build.
void write_build(const Workspace& here, const std::string& first, const std::string& second,
                 const std::string& callee) {
    std::vector<GuestRoutine> routines;
    for (int i = 0; i < 16; ++i)
        routines.push_back({fmt::format("other{}", i), fmt::format("times 12 add eax, {} | ret", i + 2)});
    routines.insert(routines.begin() + 8, {{"create", first}, {"destroy", second}});
    routines.push_back({"callee", callee});
    write_guest(here, routines);
}

TEST(MatchWrappers, OneIsNotTakenForItsNeighbourThatCallsSomethingElse) {
    const Workspace here;
    const std::string wrapper = "sub esp, 28 | mov [esp], ecx | call callee | add esp, 28 | ret";
    write_build(here, "mov dword [ecx], -1 | ret", wrapper, "times 9 xor edx, ebx | ret");
    std::filesystem::rename(here / "guest.exe", here / "new.exe");
    write_build(here, wrapper, "ret", "times 20 shl esi, 3 | ret");

    const Ran ran = here.podlift({"match", "guest.exe", "new.exe", "-o", "new.toml"});
    EXPECT_EQ(ran.routine("other7").at("status"), "identical") << ran.output;
    EXPECT_EQ(ran.routine("create").at("status"), "ambiguous") << ran.output;
}

} // namespace
} // namespace podlift::testing
