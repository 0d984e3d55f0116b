#include "tests/lifter/image/images.hpp"

namespace podlift::testing {

std::filesystem::path build_library(const ScratchDir& folder, const Command& linker_options) {
    write_file(folder / "library.asm", R"(
global caller:function, callee:function, table:data, counter:data
extern alias, outside, hook:weak
section .text
callee: ret
local_routine: ret
caller: call alias wrt ..plt
    call outside wrt ..plt
    call outside
section .data align=4
table: times 40 dd local_routine
    dd callee + 3 wrt ..sym, outside, hook
section .bss
counter: resd 0x1000
)");
    write_file(folder / "versions", "ONE { global: alias; caller; callee; table; counter; local: *; };");
    output_of({"nasm", "-f", "elf32", folder / "library.asm", "-o", folder / "library.o"});
    Command link{"ld",
                 "-m",
                 "elf_i386",
                 "-shared",
                 "--defsym=alias=callee",
                 "-z",
                 "noseparate-code",
                 "--version-script",
                 folder / "versions",
                 folder / "library.o",
                 "-o",
                 folder / "library.so"};
    link.insert(link.end(), linker_options.begin(), linker_options.end());
    output_of(link);
    return folder / "library.so";
}

namespace {

using namespace lifter;

Address call_target(const Image& image, Address call) { return call + 5 + *image.dword_at(call + 1); }

// A PLT entry is jmp [ebx + offset], with the GOT in ebx.
Address through_plt(const Image& image, Address call) {
    return *image.dword_at(*image.got + *image.dword_at(call_target(image, call) + 2));
}

class ElfLibrary : public ::testing::TestWithParam<Command> {};

TEST_P(ElfLibrary, IsRelocatedAndBoundToItsOwnSymbols) {
    const ScratchDir folder;
    const Image image = load_image(build_library(folder, GetParam()), {.base = 0x30000000});
    const Address callee = image.resolve_symbol("callee@ONE"), caller = image.resolve_symbol("caller");
    const Address table = image.resolve_symbol("table");
    EXPECT_EQ(image.read(callee, 3), (Bytes{0xc3, 0xc3, 0xe8}));
    EXPECT_TRUE(image.in_code_section(callee) && is_writable(image, callee));
    for (Address place = table; place < table + 160; place += 4) {
        EXPECT_EQ(image.dword_at(place), callee + 1);
        EXPECT_TRUE(std::ranges::binary_search(image.relocations, place));
    }
    ASSERT_EQ(image.imports.size(), 1U);
    EXPECT_EQ(image.imports[0].name, "outside");
    EXPECT_EQ(image.dword_at(table + 160), callee + 3);
    EXPECT_EQ(image.dword_at(table + 164), import_area);
    EXPECT_EQ(image.dword_at(table + 168), 0U);
    EXPECT_EQ(through_plt(image, caller), callee);
    EXPECT_EQ(through_plt(image, caller + 5), import_area);
    EXPECT_EQ(call_target(image, caller + 10), import_area);
    EXPECT_TRUE(image.read(image.resolve_symbol("counter"), 0x4000) == Bytes(0x4000));
}

INSTANTIATE_TEST_SUITE_P(Elf, ElfLibrary,
                         ::testing::Values(Command{"--hash-style=sysv"}, Command{"--hash-style=gnu", "-s"},
                                           Command{"-z", "pack-relative-relocs"}));

TEST(Elf, NeedsNoSectionTable) {
    const ScratchDir folder;
    std::string file = read_file(build_library(folder));
    file.replace(0x30, 2, 2, '\0'); // e_shnum
    write_file(folder / "bare.so", file);
    const Image image = load_image(folder / "bare.so");
    EXPECT_EQ(image.segments.front().address, default_library_base);
    EXPECT_TRUE(image.in_code_section(image.resolve_symbol("callee")));
}

TEST(Elf, LoadsAnExecutableWhereItWasLinked) {
    const ScratchDir folder;
    write_file(folder / "a.asm", "global _start\n_start: nop\ninner: ret\n");
    output_of({"nasm", "-f", "elf32", folder / "a.asm", "-o", folder / "a.o"});
    output_of({"ld", "-m", "elf_i386", "-Ttext=0x8100000", folder / "a.o", "-o", folder / "a"});
    const Image image = load_image(folder / "a");
    EXPECT_EQ(image.entry, 0x8100000U);
    EXPECT_EQ(image.resolve_symbol("inner"), 0x8100001U);
    EXPECT_THAT(error_of([&] { load_image(folder / "a", {.base = 0x10000000}); }), HasSubstr("loads only at"));
    EXPECT_THAT(error_of([&] { load_image(folder / "a.o"); }), HasSubstr("link an object file first"));
}

TEST(Elf, AgreesWithReadelfOnEveryFunctionOfLibm) {
    const Image image = load_image(libm_so);
    unsigned functions = 0, ifuncs = 0;
    for (const auto& row : rows_of({"readelf", "-W", "--dyn-syms", libm_so})) {
        if (row.size() != 8 || row[6] == "UND") continue;
        const std::string& versioned = row[7];
        const std::string name = versioned.substr(0, versioned.find('@'));
        if (row[3] == "IFUNC") {
            ++ifuncs;
            EXPECT_THAT(error_of([&] { image.resolve_symbol(versioned); }), AllOf(HasSubstr(name), HasSubstr("IFUNC")));
        } else if (row[3] == "FUNC") {
            ++functions;
            const Address address = default_library_base + from_hex(row[1]);
            EXPECT_EQ(image.resolve_symbol(versioned), address) << versioned;
            const bool is_default = versioned.find("@@") != std::string::npos;
            EXPECT_TRUE(!is_default || image.resolve_symbol(name) == address) << name;
        }
    }
    EXPECT_GT(functions, 1000U);
    EXPECT_GT(ifuncs, 0U);
    EXPECT_EQ(image.resolve_symbol("__exp_finite"), image.resolve_symbol("__exp_finite@GLIBC_2.15"));
}

TEST(Elf, PutsErrnoJustBelowTheThreadPointerAndTrapsIfuncs) {
    const Image image = load_image(libm_so);
    std::map<std::string, u32> values;
    for (const auto& row : rows_of({"readelf", "-W", "-r", libm_so})) {
        if (row.size() > 2 && row[2].starts_with("R_386_"))
            values[row[2]] = *image.dword_at(default_library_base + from_hex(row[0]));
    }
    EXPECT_GE(values.at("R_386_TLS_TPOFF"), 0U - 0x8000);
    EXPECT_NE(image.import_at(values.at("R_386_IRELATIVE")), nullptr);
}

} // namespace
} // namespace podlift::testing
