#include <gmock/gmock.h>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// Makes library.so, with a function that calls strlen and a variable, and a program that has a copy of the variable.
void link_guests(const Workspace& here) {
    here.write("library.asm",
               "extern strlen\nglobal text_width:function, scale:data 4\n"
               "text_width: push dword [esp + 4]\ncall strlen\nadd esp, 4\nshl eax, 3\nret\n"
               "section .data\nscale: dd 8\n");
    here.write("program.asm", "extern scale\nglobal get_scale:function\nget_scale: mov eax, [scale]\nret\n");
    for (const Words& command : {Words{"nasm", "-f", "elf32", "library.asm"},
                                 {"nasm", "-f", "elf32", "program.asm"},
                                 {"ld", "-m", "elf_i386", "-shared", "library.o", "-o", "library.so"},
                                 {"ld", "-m", "elf_i386", "-e", "get_scale", "--allow-shlib-undefined", "program.o",
                                  "library.so", "-o", "program"}}) {
        const Ran ran = here.run(command);
        ASSERT_EQ(ran.status, 0) << ran.output;
    }
}

TEST(ImportTraps, ATestStubDoesNotShip) {
    const Workspace here;
    link_guests(here);
    here.write("routines.toml", "[routine.text_width]\nsymbol = 'text_width'\ninputs = ''\n[import.strlen]\n");
    const Ran lifted = here.podlift({"lift", "library.so", "-o", "port"});
    EXPECT_THAT(lifted.output, HasSubstr("the import strlen, which has only a test stub"));
    EXPECT_THAT(here.read("port/routines/text_width.cpp"), HasSubstr("stop(Reason::import);"));
    EXPECT_EQ(lifted.routine("text_width")["instructions"], 5) << "the code after the call is lifted";
}

TEST(ImportTraps, ACopiedVariableWithoutAValueStops) {
    const Workspace here;
    link_guests(here);
    here.write("routines.toml", "[routine.get_scale]\nsymbol = 'get_scale'\ninputs = ''\n");
    const Ran lifted = here.podlift({"lift", "program", "-o", "port"});
    EXPECT_THAT(lifted.output, HasSubstr("the import scale, a variable that has no value"));
    EXPECT_THAT(here.read("port/routines/get_scale.cpp"), HasSubstr("stop(Reason::import);"));
}

} // namespace
} // namespace podlift::testing
