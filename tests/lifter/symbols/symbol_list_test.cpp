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
        write_file(folder / "routines.toml", first_manifest(image, {}, read_symbol_list(path, image)).text);
        std::vector<std::string> names;
        for (const RoutineEntry& entry : read_manifest(folder / "routines.toml").routines) names.push_back(entry.name);
        return names;
    }

    Image image = load_image(build_dir() / "kernels.exe");
    ScratchDir folder;
    std::filesystem::path path = folder / "symbols.txt";
};

TEST_F(SymbolList, TakesWhatIsNotUtf8ForLatin1) {
    EXPECT_THAT(names_from("401000 caf\xe9\n401001 caf\xe8\n401002 café\n401003 \xed\xb0\xb1\n401004 \xc1\xa9\n"
                           "401005 €\U0001d11e\"\\\x01\n"),
                ::testing::ElementsAre("café", "cafè", "café_401002", "í°±", "Á©", "€\U0001d11e\"\\\x01"));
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
