// What a program finds round it: I/O ports, its stack, and its thread-local storage.

#include <gmock/gmock.h>

#include <cstring>

#include "support/types.hpp"
#include "tests/cli/period/shipped.hpp"
#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

const std::vector<GuestRoutine> routines{
    {"esp_as_step",
     "mov ecx, [esp + 4] | cli | mov [0x4f0000], esp | mov esp, 3 | xor eax, eax | .pixel: add eax, esp | out 0x80, al "
     "|"
     "loop .pixel | mov esp, [0x4f0000] | sti | ret",
     "stack(rand(1, 3))"},
    {"palette",
     "push esi | mov dx, 0x3c4 | mov ax, 0x202 | out dx, ax | mov esi, .colours | mov ecx, [esp + 8] | mov dl, 0xc9 |"
     "rep outsb | mov dl, 0xda | in al, dx | movzx eax, al | pop esi | ret | .colours: db 7, 8, 9",
     "stack(rand(0, 3))"},
    {"reads_block",
     "push edi | mov edi, 0x4f0000 | mov dx, 0x1f0 | mov ecx, 2 | rep insw | mov eax, [edi - 4] | pop edi | ret"},
    {"big_frame", "mov eax, [esp + 4] | mov [esp - 0x300000], eax | add eax, [esp - 0x300000] | ret", "stack(word())"},
    {"thread_local",
     "mov eax, [fs:0x2c] | mov ecx, [.index] | mov eax, [eax + ecx * 4] | inc dword [eax + 4] | mov ecx, [eax + 4] |"
     "add ecx, [eax] | mov eax, ecx | add eax, [.template] | ret | times 0x40 - ($ - $thread_local) nop |"
     "dd .template, .template + 4, .index, 0, 4, 0 | .template: dd 20 | .index: dd -1"},
};

// Microsoft's "PE Format" has these offsets from the signature.
void reserve_stack_and_add_tls(const Workspace& here) {
    constexpr std::size_t stack_reserve = 24 + 72, tls_table = 24 + 168;
    std::string file = here.read("guest.exe");
    const std::size_t header = file.find(std::string("PE\0\0", 4));
    for (const auto& [offset, value] :
         {std::pair<std::size_t, u32>{stack_reserve, 0x400000}, {tls_table, 0x1440}, {tls_table + 4, 24}})
        std::memcpy(&file.at(header + offset), &value, sizeof value);
    here.write("guest.exe", file);
}

TEST(ProcessAround, HasPortsIfAskedAndTheStackAndStorageOfTheHeader) {
    const Workspace here;
    write_guest(here, routines, "[import.port_in]\nreturns = 0x1208\n");
    const Ran plain = here.podlift({"fuzz", "guest.exe", "-r", "esp_as_step", "-r", "big_frame", "--no-fallback"});
    EXPECT_THAT(plain.output, HasSubstr("put `io_privilege = true` under [binary]"));
    EXPECT_EQ(plain.verdict("big_frame"), "inconclusive");

    reserve_stack_and_add_tls(here);
    here.edit("routines.toml", "[binary]", "[binary]\nio_privilege = true");
    expect_matches(here, "guest.exe");
    EXPECT_EQ(shipped_output(here, "guest.exe", R"(
        show(palette, {3});
        process.replace("port_out", [](podlift_guest* guest) { std::printf("%x<%x/%u,", guest->edx, guest->eax, guest->ecx); });
        process.replace("port_in", [](podlift_guest* guest) { guest->eax = 0x50000 + guest->edx; });
        show(esp_as_step, {2});
        show(palette, {2});
        show(reads_block, {});
        show(big_frame, {21});
        show(thread_local_, {});
        show(thread_local_, {});)"),
              "import at 401109;80<3/1,80<6/1,6;3c4<202/2,3c9<7/1,3c9<8/1,218;32506352;42;41;42;");

    here.edit("port/routines/esp_as_step.cpp", "0x80, al)", "0x81, al)");
    EXPECT_EQ(here.podlift({"fuzz", "guest.exe", "-r", "esp_as_step", "--port", "port"}).verdict("esp_as_step"),
              "mismatch");
}

} // namespace
} // namespace podlift::testing
