#include <filesystem>

#include "tests/cli/ports/users_port.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class WholePort : public UsersPortTest {
protected:
    static std::vector<GuestRoutine> guest(const std::string& last_entry) {
        return {{"lookup", "and eax, 3 | mov eax, [0x401020 + eax * 4] | ret | align 32 | dd 10, 20, 30, " + last_entry,
                 "reg.ecx = 0"},
                {"store", "mov [0x401030], eax | ret", "reg.ecx = 0"},
                {"other", "add eax, 5 | ret", "", "lift_only = 'it is not tested'"}};
    }

    void SetUp() override { lift(guest("40")); }

    void expect_error(const std::string& message) const {
        const Ran ran = fuzz();
        EXPECT_EQ(ran.verdict("lookup"), "error");
        EXPECT_THAT(ran.output, HasSubstr(message));
    }
};

TEST_F(WholePort, AFileThatDoesNotCompileIsAnErrorButHidesNoMismatch) {
    prepend("port/routines/other.cpp", "this is not C++\n");
    here.edit("port/routines/store.cpp", "= eax", "= ebx");
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("lookup"), "error");
    EXPECT_THAT(ran.output, HasSubstr("port/routines/other.cpp:1:"));
    EXPECT_EQ(ran.routine("store")["mismatch"]["address"], "0x401100");
}

TEST_F(WholePort, AFileThatIsGoneIsAnError) {
    std::filesystem::remove(here / "port/routines/other.cpp");
    expect_error("no file defines port::other");
    std::filesystem::remove(here / "port/image.cpp");
    expect_error("port/image.cpp is gone");
}

TEST_F(WholePort, ARoutineThatTwoFilesDefineIsAnError) {
    here.write("port/routines/other_copy.cpp", here.read("port/routines/other.cpp"));
    expect_error("both port/routines/other.cpp and port/routines/other_copy.cpp define port::other");
}

TEST_F(WholePort, AnImageThatDoesNotCompileIsAnError) {
    here.write("port/image.cpp", "this is not C++\n");
    expect_error("port/image.cpp:1:");
}

TEST_F(WholePort, RunsOnItsOwnImage) {
    write_guest(here, guest("41"));
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("lookup"), "mismatch");
    EXPECT_EQ(ran.routine("lookup")["mismatch"]["address"], "0x401003");
    // It writes to the page of the byte that differs, but does not read that byte.
    EXPECT_EQ(ran.verdict("store"), "inconclusive");
    EXPECT_THAT(ran.output, HasSubstr("1 byte differs in value or rights, the first at 0x40102c"));
}

TEST_F(WholePort, TheImagesTextDoesNotCountButItsRightsDo) {
    prepend("port/image.cpp", "// The data of the game.\n\n");
    EXPECT_EQ(fuzz().verdict("store"), "match");
    here.edit("port/image.cpp", "true", "false");
    EXPECT_EQ(fuzz().verdict("store"), "inconclusive");
}

TEST_F(WholePort, CodeForTheHarnessAloneIsNoMatch) {
    here.edit("port/routines/store.cpp", "    at(", "#ifndef PODLIFT_HARNESS\n    eax = 0;\n#endif\n    at(");
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("store"), "inconclusive");
    EXPECT_THAT(ran.output, HasSubstr("tests PODLIFT_HARNESS"));
}

TEST_F(WholePort, BuildsWhatItsCmakeListsAdds) {
    here.write("port/CMakeLists.txt", here.read("port/CMakeLists.txt") + "target_sources(port PRIVATE extra.cpp)\n");
    here.write("port/extra.cpp", "unsigned same(unsigned value) { return value; }\n");
    here.edit("port/routines/store.cpp", "= eax", "= same(eax)");
    prepend("port/routines/store.cpp", "unsigned same(unsigned value);\n");
    const Ran ran = fuzz();
    EXPECT_EQ(ran.verdict("store"), "match") << ran.output;
    EXPECT_THAT(ran.routine("store")["assumes"].dump(), HasSubstr("the edited port/CMakeLists.txt"));
}

TEST_F(WholePort, AMatchSaysThatThePortStartsWithAnotherControlWord) {
    lift({{"halve", "fld1 | fidiv dword [0x401000] | ret", "reg.ecx = 0"}, {"count", "inc eax | ret", "reg.ecx = 0"}});
    const Ran ran = here.podlift({"fuzz", "guest.exe", "--port", "port", "--jobs", "1", "--cw", "0x7f"});
    EXPECT_THAT(ran.routine("halve")["assumes"].dump(), HasSubstr("the port starts with 0x27f"));
    EXPECT_THAT(ran.routine("count")["assumes"].dump(), ::testing::Not(HasSubstr("the port starts")));
}

} // namespace
} // namespace podlift::testing
