#include <set>

#include "tests/lifter/image/images.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

TEST(Pe, LoadsWatcomSectionsWhoseVirtualSizeIsZero) {
    const Image image = load_image(build_dir() / "kernels.exe");
    ASSERT_EQ(image.sections.size(), 3U);
    EXPECT_EQ(image.sections[0].name, "AUTO");
    EXPECT_EQ(image.sections[0].size, 0xee000U);
    EXPECT_EQ(image.entry, 0x401000U);
    EXPECT_EQ(image.dword_at(0x401000), 0xccccccc3);
    EXPECT_EQ(image.dword_at(0x4ef294), 0x47800000U); // 65536.0
    EXPECT_TRUE(image.in_code_section(0x4eefff));
    EXPECT_FALSE(image.in_code_section(0x4ef000));
    EXPECT_TRUE(is_writable(image, 0x401000));
    EXPECT_FALSE(is_writable(image, 0x400000));
}

TEST(Pe, ZeroesABssThatHasARawSizeAndNoFileOffset) {
    const Image image = load_image(build_dir() / "kernels.exe");
    EXPECT_TRUE(image.read(0x4f0000, 0x250000) == Bytes(0x250000));
    EXPECT_FALSE(image.dword_at(0x73fffd));
}

TEST(Pe, ReadsAcrossSegments) { EXPECT_EQ(load_image(build_dir() / "kernels.exe").dword_at(0x400ffe), 0xccc30000); }

TEST(Pe, AgreesWithObjdumpOnRelocationsImportsAndExports) {
    const Image image = load_image(zlib_dll);
    const Address base = image.segments.front().address;
    std::set<Address> relocations, exported;
    std::vector<std::string> imports;
    std::size_t name_column = 0; // It is 0 outside a table of imports, and differs between versions of objdump.
    for (const auto& row : rows_of({"objdump", "-p", zlib_dll})) {
        if (row.size() == 6 && row[5] == "HIGHLOW") relocations.insert(base + from_hex(row[4].substr(1)));
        if (row.size() > 4 && row.back() == "RVA" && row[0][0] == '[') exported.insert(base + from_hex(row.end()[-3]));
        if (row.empty()) name_column = 0;
        if (name_column != 0) imports.push_back(row.at(name_column));
        if (row.size() > 2 && row.end()[-2] == "Member-Name") name_column = row.size() - 2;
    }
    ASSERT_GT(relocations.size() * imports.size() * exported.size(), 0U);
    EXPECT_THAT(image.relocations, ::testing::ElementsAreArray(relocations));
    for (const Symbol& symbol : image.symbols) exported.erase(symbol.address);
    EXPECT_THAT(exported, ::testing::IsEmpty());
    ASSERT_EQ(image.imports.size(), imports.size());
    for (std::size_t i = 0; i < imports.size(); ++i) {
        EXPECT_EQ(image.imports[i].name, imports[i]);
        EXPECT_EQ(image.imports[i].address, import_area + 16 * i);
        if (imports[i] == "__mb_cur_max") continue; // its slot points at podlift's own variable
        EXPECT_EQ(image.dword_at(image.imports[i].slots.at(0)), import_area + 16 * i);
    }
}

TEST(Pe, FindsExportsAndCoffSymbolsWhereNmDoes) {
    const Image image = load_image(libgcc_dll);
    std::map<std::string, Address> listed;
    for (const auto& row : rows_of({"nm", libgcc_dll})) {
        if (row.size() == 3) listed[row[2]] = from_hex(row[0]);
    }
    EXPECT_EQ(image.resolve_symbol("__divdi3"), listed.at("___divdi3"));
    EXPECT_EQ(image.resolve_symbol("_pei386_runtime_relocator"), listed.at("__pei386_runtime_relocator"));
    EXPECT_EQ(image.resolve_symbol("uw_update_context_1"), listed.at("_uw_update_context_1"));
    EXPECT_THAT(error_of([&] { image.resolve_symbol("__divdi4"); }), HasSubstr("the nearest is '__divdi3'"));
}

TEST(Pe, GivesStubsCodeAndOtherImportsATrap) {
    const Image image = load_image(zlib_dll, {.stubs = {{"malloc", {0x11223344, 0}}, {"Sleep", {7, 4}}}});
    const auto code_of = [&](const std::string& name, u32 size) {
        const Import& import = *std::ranges::find(image.imports, name, &Import::name);
        EXPECT_EQ(image.import_at(import.address), &import);
        EXPECT_EQ(import.stubbed, name != "fputc");
        return image.read(import.address, size);
    };
    EXPECT_EQ(code_of("malloc", 6), (Bytes{0xb8, 0x44, 0x33, 0x22, 0x11, 0xc3}));
    EXPECT_EQ(code_of("Sleep", 8), (Bytes{0xb8, 7, 0, 0, 0, 0xc2, 4, 0}));
    EXPECT_EQ(code_of("fputc", 2), (Bytes{0x0f, 0x0b}));
    EXPECT_FALSE(is_writable(image, import_area));
}

TEST(Pe, MovesToAnotherBaseOnlyIfItHasRelocations) {
    const Image linked = load_image(t32_exe), moved = load_image(t32_exe, {.base = 0x1400000});
    ASSERT_FALSE(linked.relocations.empty());
    for (const Address place : linked.relocations) {
        ASSERT_EQ(moved.dword_at(place + 0x1000000), *linked.dword_at(place) + 0x1000000);
    }
    EXPECT_THAT(error_of([] { load_image(build_dir() / "kernels.exe", {.base = 0x500000}); }),
                HasSubstr("loads only at 0x400000"));
}

} // namespace
} // namespace podlift::testing
