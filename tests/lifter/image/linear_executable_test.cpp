// The files here follow IBM's "32-bit Linear Executable Module Format".

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "lifter/image/image.hpp"
#include "support/error.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using lifter::Image;

// Two pages of code at 0x10000 and one of data at 0x20000. The second fix-up crosses from one page into the next.
constexpr auto source = R"(
bits 32
    db "MZ"
    times 0x3c - ($ - $$) db 0
    dd header
header:
    db "L", KIND, 0, 0
    dd 0
    dw 2, 1
    dd 0, 0x200, 3, 1, 4, 2, 0x1000, 0x1000
%if KIND == 'E'
    dd 8
%else
    dd 0
%endif
    times 4 dd 0
    dd objects - header, 2, page_map - header
    times 7 dd 0
    dd fixup_pages - header, fixups - header, modules - header, 1, modules - header, 0, pages
    times 0xac - ($ - header) db 0
    dd 0x200000
objects:
    dd 0x2000, 0x10000, 0x2045, 1, 2, 0
    dd 0x3000, 0x20000, 0x2043, 3, 1, 0
page_map:
%if KIND == 'E'
    db 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0
%else
    dd 0, 0x1000, 0x1000, 0x1000, 0x2000, 0x10008
%endif
modules:
    db 3, "DOS"
fixup_pages:
    dd 0, second - fixups, end - fixups, end - fixups
fixups:
    db 0x27, 0x00, 2, 2, 0x10, 0, 0, 0, 4, 0        ; a list of two offsets
    db 0x07, 0x10, 0xfe, 0x0f, 2, 0x34, 0x12, 0, 0  ; with a 32-bit target
    db 0x08, 0x00, 8, 0, 1, 0, 1                    ; relative
    db 0x02, 0x00, 12, 0, 2                         ; a selector
    db 0x07, 0x81, 16, 0, 1, 5                      ; an import by its ordinal
second:
    db 0x07, 0x10, 0xfe, 0xff, 2, 0x34, 0x12, 0, 0
end:
pages:
    times 0x2000 db 0xcc
%if KIND == 'E'
    dd 40, 40
%else
    dw 2, 4
    dd 40
%endif
)";

class LinearExecutable : public ::testing::TestWithParam<char> {
protected:
    std::string assembled() const {
        here.write("a.asm", fmt::format("%define KIND '{}'{}", GetParam(), source));
        const Ran ran = here.run({"nasm", "-f", "bin", "a.asm", "-o", "a.exe"});
        EXPECT_EQ(ran.status, 0) << ran.output;
        return here.read("a.exe");
    }

    Image load(const std::string& file, const lifter::LoadOptions& options = {}) const {
        here.write("a.exe", file);
        return lifter::load_image(here / "a.exe", options);
    }

    Workspace here;
};

TEST_P(LinearExecutable, LoadsWithItsFixUpsAlsoBehindAnExtender) {
    const std::string extender = "MZ" + std::string(0x300, '\0') + "BW" + std::string(0x300, 'x');
    for (const std::string& file : {assembled(), extender + assembled()}) {
        const Image image = load(file);
        EXPECT_EQ(image.entry, 0x10004U);
        EXPECT_EQ(image.dword_at(0x10000), 0x20010U);
        EXPECT_EQ(image.dword_at(0x10004), 0x20010U);
        EXPECT_EQ(image.dword_at(0x10008), 0x100U - 12);
        EXPECT_EQ(image.dword_at(0x1000c), 0xcccc002bU);
        EXPECT_EQ(image.dword_at(0x10010), image.import_named("DOS#5")->address);
        EXPECT_EQ(image.dword_at(0x10ffe), 0x21234U);
        EXPECT_EQ(image.dword_at(0x20004), 40U);
        EXPECT_EQ(image.dword_at(0x22ffc), 0U);
        EXPECT_EQ(image.thread.stack_size, 0x200000U);
        EXPECT_TRUE(image.has_io_privilege);
    }
    EXPECT_EQ(load(assembled(), {.base = 0x200000}).dword_at(0x200000), 0x210010U);
}

TEST_P(LinearExecutable, ADamagedFileLoadsOrIsRefused) {
    const std::string whole = assembled();
    EXPECT_THROW(load(whole.substr(0, whole.size() - 1)), Error);
    int refused = 0;
    for (std::size_t i = 0x40; i < whole.find("\xcc\xcc\xcc\xcc"); ++i) {
        std::string damaged = whole;
        damaged[i] ^= '\xf1';
        try {
            load(damaged);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 50);
}

INSTANTIATE_TEST_SUITE_P(Kinds, LinearExecutable, ::testing::Values('E', 'X'));

} // namespace
} // namespace podlift::testing
