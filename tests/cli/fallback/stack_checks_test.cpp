#include <gmock/gmock.h>

#include "tests/support/assemble.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

// Watcom's check asks a function for the thread's data, whose first dword is the stack's limit. Microsoft's touches
// each page of the frame, and returns from above it.
constexpr auto code = R"(
watcom: push 0x2000
        call check
        lea eax, [eax + edx]
        mov [0x4f0010], eax
        ret
at_address 0x401100
microsoft:
        mov eax, 0x9000
        call probe
        mov [esp], edx
        mov eax, [esp]
        add esp, 0x9000
        mov [0x4f0014], eax
        ret
at_address 0x401200
beeps:  call speaker
        mov [0x4f0018], eax
        ret
at_address 0x401280
speaker: out 0x61, al
        ret
at_address 0x401300
results: mov eax, [0x4f0010]
        add eax, [0x4f0014]
        add eax, [0x4f0018]
        ret
at_address 0x401400
check:  xchg eax, [esp + 4]
        call limit
        mov eax, [esp + 4]
        ret 4
limit:  push ecx
        mov ecx, esp
        sub ecx, eax
        call [get_thread]
        cmp ecx, [eax]
        pop ecx
        jbe .overflow
        ret
.overflow: ud2
only_thread:
        mov eax, [0x4f0000]
        ret
probe:  lea ecx, [esp + 4]
.page:  sub ecx, 0x1000
        test [ecx], eax
        sub eax, 0x1000
        ja .page
        xchg ecx, esp
        push dword [ecx]
        ret
)";

constexpr auto manifest = R"toml([binary]
cases = 20
search = false
[routine.watcom]
address = 0x401000
inputs = "reg.eax, reg.edx = word(), word()"
[routine.microsoft]
address = 0x401100
inputs = "reg.edx = word()"
[routine.beeps]
address = 0x401200
stubs = ["speaker"]
[routine.speaker]
address = 0x401280
[stub.speaker]
returns = 300
[routine.results]
address = 0x401300
setup = "call('watcom', {eax = 1, edx = 2}) call('microsoft', {edx = 40}) call('beeps')"
inputs = ""
)toml";

TEST(StackChecks, PassInWrittenCasesAndInCallsWhichHonourStubs) {
    const Workspace here;
    assemble_pe(here / "guest.exe", code, "get_thread: dd only_thread");
    here.write("routines.toml", manifest);
    const Ran ran = here.podlift({"fuzz", "guest.exe", "-r", "watcom", "-r", "microsoft", "--oracle", "native"});
    for (const char* name : {"watcom", "microsoft"}) {
        EXPECT_EQ(ran.routine(name).at("returned"), 20) << ran.output;
        EXPECT_FALSE(ran.routine(name).contains("fallback"));
    }
    const Ran results = here.podlift({"run", "guest.exe", "-r", "results", "--engine", "unicorn"});
    EXPECT_EQ(results.routine("results").at("registers").at("eax"), "0x157") << results.output;

    // The pointer is in the port too, even in one that loads the player's file.
    ASSERT_EQ(here.podlift({"lift", "guest.exe", "-r", "watcom", "--external-image", "-o", "port"}).status, 0);
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "watcom", "--port", "port"}).verdict("watcom"), "match");
}

} // namespace
} // namespace podlift::testing
