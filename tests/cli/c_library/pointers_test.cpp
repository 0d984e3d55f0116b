#include <gmock/gmock.h>

#include "tests/cli/c_library/guests.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

void expect_lifted(const Workspace& here, const std::string& binary, const Words& lifted, const Words& left_out) {
    const Ran ran = here.podlift({"lift", binary, "--symbol", "start", "-o", "port"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    const std::string header = here.read("port/port.hpp");
    for (const std::string& name : lifted) EXPECT_THAT(header, HasSubstr("void " + name + "("));
    for (const std::string& name : left_out) EXPECT_THAT(header, Not(HasSubstr("void " + name + "(")));
}

constexpr auto functions = R"(
stored: mov eax, in_turn | ret
in_turn: ret
in_record: ret
in_linked_record: ret
by_others: ret
unreached: mov eax, by_others | ret
align 16, int3
blank: times 16 db 0
)";

TEST(OpenPointers, BringInTheFunctionsWhoseAddressesAreTaken) {
    const Workspace here;
    const std::string data = R"(section .data
record: dd 1, 2, in_record, linked | after: dd by_others | times 256 db 0 | linked: dd 0, in_linked_record)";
    const std::string start = "global start | start: mov dword [ecx], stored | mov edx, record | mov esi, blank | ";
    link_dll(here, {"unused"}, start + "call [ebx + 8] | ret" + functions + data);
    expect_lifted(here, "guest.dll", {"stored", "in_turn", "in_record", "in_linked_record"}, {"by_others", "blank"});
    link_dll(here, {"unused"}, start + "ret" + functions + data);
    expect_lifted(here, "guest.dll", {}, {"stored", "in_record"});
}

TEST(OpenPointers, AreFollowedInPositionIndependentCode) {
    const Workspace here;
    link_so(here, R"(extern _GLOBAL_OFFSET_TABLE_ | global start:function, exported:function
start: call .here | .here: pop esi | add esi, _GLOBAL_OFFSET_TABLE_ + $$ - .here wrt ..gotpc
    lea eax, [esi + counted wrt ..gotoff] | mov [ecx], eax
    mov eax, [esi + exported wrt ..got] | mov [ecx + 4], eax
    lea edx, [esi + record wrt ..gotoff] | mov eax, [edi + 8] | jmp eax
counted: ret | exported: ret | in_record: ret | by_others: ret
section .data | record: dd 0, in_record | after: dd by_others)");
    expect_lifted(here, "guest.so", {"counted", "exported", "in_record"}, {"by_others"});
}

} // namespace
} // namespace podlift::testing
