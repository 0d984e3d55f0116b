#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

// Like a real compiler, it leaves the work to a program of its own, which a signal to the compiler does not reach.
constexpr auto endless_compiler = R"(
[[ $* == *--version* ]] && exit
sleep 60 &
echo $! >helper.tmp && mv helper.tmp helper
wait
)";

// Only podlift gets the signal. $0 is the program, $1 the signal, and the rest the command.
constexpr auto interrupt_while_compiling = R"sh(
"$0" "${@:2}" --jobs 1 & run=$!
until [[ -f helper ]]; do kill -0 $run || exit; sleep 0.01; done
kill -$1 $run
wait $run
status=$?
grep -qs 'State:.[RS]' /proc/$(<helper)/status && echo "the helper still runs" && kill $(<helper)
rm helper
exit $status
)sh";

TEST(Interrupt, StopsTheCompilerInEveryCommand) {
    const Workspace here;
    write_guest(here, {{"a", "inc eax | ret", "reg.eax = word()"}});
    here.write("compiler", endless_compiler);
    here.write("hand.cpp", "");
    ASSERT_EQ(here.podlift({"export", "guest.exe", "--cases", "1", "-o", "fixtures"}).status, 0);
    const std::vector<Words> commands{{"INT", "fuzz", "guest.exe"},
                                      {"TERM", "fuzz", "guest.exe", "--json", "stopped.json"},
                                      {"INT", "fuzz", "guest.exe", "--hand", "hand.cpp"},
                                      {"TERM", "mutate", "guest.exe"},
                                      {"INT", "run", "guest.exe"},
                                      {"TERM", "bench", "guest.exe"},
                                      {"INT", "cycles", "guest.exe", "--engine", "lifted"},
                                      {"TERM", "replay", "guest.exe", "fixtures"},
                                      {"INT", "selftest", "--family", "shifts", "--slice", "1/50"}};
    for (const Words& command : commands) {
        SCOPED_TRACE(::testing::PrintToString(command));
        Words shell{"bash", "-c", interrupt_while_compiling, podlift_program()};
        shell.insert(shell.end(), command.begin(), command.end());
        const Ran ran = here.run(shell, {"CXX=bash compiler", "PODLIFT_CACHE=cache"});
        EXPECT_EQ(ran.status, 130) << ran.output;
        EXPECT_THAT(ran.output, HasSubstr("interrupted"));
        EXPECT_THAT(ran.output, Not(HasSubstr("compile")));
        EXPECT_THAT(ran.output, Not(HasSubstr("still runs")));
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(here / "cache"))
            EXPECT_THAT(entry.path().filename().string(), Not(HasSubstr("drafts")));
    }
    EXPECT_THAT(here.read("stopped.json"), HasSubstr("interrupted"));
}

} // namespace
} // namespace podlift::testing
