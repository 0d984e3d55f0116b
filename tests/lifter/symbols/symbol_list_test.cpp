#include "lifter/symbols/symbol_list.hpp"

#include <gmock/gmock.h>

#include "lifter/manifest/manifest.hpp"
#include "lifter/symbols/first_manifest.hpp"
#include "support/files.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

class SymbolList : public ::testing::Test {
protected:
    // Of the routines in the manifest that the list gives, as it is read back.
    std::vector<std::string> names_from(std::string_view list) const {
        write_file(path, list);
        write_file(folder / "routines.toml", first_manifest(image, {}, read_symbol_list(path, image).symbols).text);
        std::vector<std::string> names;
        for (const RoutineEntry& entry : read_manifest(folder / "routines.toml").routines) names.push_back(entry.name);
        return names;
    }

    Image image = load_image(build_dir() / "kernels.exe");
    ScratchDir folder;
    std::filesystem::path path = folder / "symbols.txt";
};

TEST_F(SymbolList, KeepsNamesThatAreUtf8AndRefusesOtherEncodings) {
    EXPECT_THAT(names_from("401002 café\n401005 €\U0001d11e\"\\\x01\n"),
                ::testing::ElementsAre("café", "€\U0001d11e\"\\\x01"));
    EXPECT_THAT(error_of([&] { names_from("401000 a\n401001 caf\xe9\n"); }),
                ::testing::HasSubstr(":2: the name is not UTF-8"));
    EXPECT_THAT(error_of([&] {
                    names_from(
                        {"\xff\xfe"
                         "4\0"
                         "0\0",
                         6});
                }),
                ::testing::HasSubstr("it is UTF-16"));
}

TEST_F(SymbolList, ReadsWhatDisassemblersLinkersAndPeopleWrite) {
    const char* const lld_link_map =
        "Address  Size     Align Out     In      Symbol\n"
        "00001000 00000020  4096 .text\n"
        "00001000 00000020    16         a.obj:(.text)\n"
        "00001010 00000000     0                 draw\n";
    const char* const lld_map =
        "     VMA      LMA     Size Align Out     In      Symbol\n"
        "  401000   401000       20    16 .text\n"
        "  401010   401010        4     1                 draw\n";
    for (const char* list : {
             "401010h draw\n",
             "401010 draw ; the filler\n",
             "401010,draw\n",
             "draw 00401010\n",
             "Function name\tSegment\tStart\tLength\r\ndraw\t.text\t00401010\t00000020\r\n",
             "Name\tAddress\tPublic\r\ndraw\t.text:00401010\tP\r\n",
             " 0001:00000010       draw\r\n",
             " 0001:00000010       draw                       0000000000401010     a.obj\n",
             lld_link_map,
             lld_map,
         }) {
        write_file(path, list);
        const std::vector<Symbol> symbols = read_symbol_list(path, image).symbols;
        ASSERT_EQ(symbols.size(), 1) << list;
        EXPECT_EQ(symbols[0].name, "draw") << list;
        EXPECT_EQ(symbols[0].address, 0x401010) << list;
    }
    EXPECT_THAT(names_from("    0x00401010    V::dot(int, int)\n    0x00401020    . = ALIGN (0x4)\n"),
                ::testing::ElementsAre("V::dot(int, int)"));
}

TEST_F(SymbolList, NamesEveryLineThatGivesNoSymbol) {
    write_file(path, "# a comment\n401010 draw\n1010 relative\n\nwhat is this\n900000 far\n");
    EXPECT_THAT(read_symbol_list(path, image).omissions,
                ::testing::ElementsAre(::testing::EndsWith("an address outside the image: lines 3, 6"),
                                       ::testing::EndsWith("no address and name to be seen: line 5")));
}

TEST_F(SymbolList, ACorruptListGivesAManifestOrIsRefused) {
    for (const char* file : {"symbols.txt", "symbols.csv"}) {
        const std::string original = read_file(source_dir() / "tests/fuzzers/seeds" / file);
        u64 accepted = 0;
        for (u64 seed = 0; seed < rounds(200); ++seed) {
            const std::string message = error_of([&] { names_from(corrupt(original, seed)); });
            ASSERT_THAT(message, ::testing::AnyOf("no error", ::testing::StartsWith(path.string()))) << seed;
            accepted += message == "no error" ? 1 : 0;
        }
        EXPECT_GT(accepted, 0U) << file;
    }
}

} // namespace
} // namespace podlift::testing
