#include "lifter/manifest/identity.hpp"

#include "tests/lifter/manifest/manifests.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;
using Kind = Identity::Kind;

// The expected build holds "abc", whose digest is the first example of FIPS 180-4.
const std::string builds = R"([binary]
name = "retail"
sha256 = "ba7816bf...15ad"
[[binary.patch]]
name = "no CD"
offset = 1
original = "62"
[[binary.patch]]
name = "beyond the end"
offset = 0xffffffff
original = "62"
[[binary.other_build]]
name = "demo"
contains = "DEMO"
[[binary.other_build]]
name = "first edition"
file_size = 5
)";

const std::string checks = R"([binary]
check = [{ what = "bytes", address = 0x1000, bytes = "61 ?? 63" },
         { what = "hash", address = 0x1000, size = 3, sha256 = "ba7816bf..." },
         { what = "section", section = "raw", address = 0x1000, size = 3 }]
[routine.a]
address = 0x1000
size = 3
sha256 = "...15ad"
)";

class IdentityTest : public ManifestTest {
protected:
    Image dump(std::string_view contents, Address base = 0x1000) {
        write_file(folder / "dump", contents);
        return load_image(folder / "dump", {.base = base, .raw = true});
    }
};

TEST_F(IdentityTest, TellsBuildsApart) {
    const Manifest manifest = read(builds);
    const auto verdict = [&](std::string_view contents) {
        const Identity identity = identify(manifest, dump(contents));
        return std::tuple(identity.kind, identity.build, identity.patches);
    };
    const std::vector<std::string> none, no_cd{"no CD"};
    EXPECT_EQ(verdict("abc"), std::tuple(Kind::expected, "retail", none));
    EXPECT_EQ(verdict("aXc"), std::tuple(Kind::patched, "retail", no_cd));
    EXPECT_EQ(verdict("aXX"), std::tuple(Kind::unknown, "", none));
    EXPECT_EQ(verdict("a DEMO"), std::tuple(Kind::other, "demo", none));
    EXPECT_EQ(verdict("aDEMO"), std::tuple(Kind::other, "first edition", none));
}

TEST_F(IdentityTest, SaysWhatAFailedCheckFound) {
    const Manifest manifest = read(checks);
    const auto findings = [&](const Image& image) {
        std::vector<std::string> found;
        for (const CheckResult& check : identify(manifest, image).checks)
            found.push_back(check.passed ? "ok" : check.found);
        return found;
    };
    EXPECT_THAT(findings(dump("abc")), ElementsAre("ok", "ok", "ok"));
    EXPECT_THAT(findings(dump("aXc")), ElementsAre("ok", HasSubstr("sha256"), "ok"));
    EXPECT_THAT(findings(dump("abXY")), ElementsAre("61 62 58", HasSubstr("sha256"), "0x4 bytes at 0x1000"));
    EXPECT_THAT(findings(dump("abc", 0x5000)),
                ElementsAre("nothing at 0x1000", "nothing at 0x1000", "0x3 bytes at 0x5000"));
    EXPECT_EQ(identify(manifest, dump("abc")).kind, Kind::expected);
    EXPECT_EQ(identify(manifest, dump("aXc")).kind, Kind::unknown);
}

TEST_F(IdentityTest, ChecksARoutinesPlaceAndBytes) {
    const RoutineEntry entry = read(checks).routines.at(0);
    EXPECT_TRUE(has_expected_bytes(entry, dump("abcd")));
    EXPECT_FALSE(has_expected_bytes(entry, dump("abd")));
    EXPECT_THAT(error_of([&] { locate(entry, dump("abc", 0x5000)); }), HasSubstr("0x1000, the address of routine 'a'"));
}

TEST_F(IdentityTest, KeepsWhatWasLearnedApartForEachBinaryAndBase) {
    const Manifest manifest = read("");
    const CodeHints first{{{1, {2}}}, {3}, {}}, second{{{1, {4}}, {5, {6}}}, {}, {7}};
    EXPECT_TRUE(read_learned(manifest, dump("abc")).empty());
    save_learned(manifest, dump("abc"), first);
    save_learned(manifest, dump("xyz"), second);
    EXPECT_EQ(read_learned(manifest, dump("abc")), first);
    EXPECT_TRUE(read_learned(manifest, dump("abc", 0x5000)).empty());
    save_learned(manifest, dump("abc"), second);
    EXPECT_EQ(read_learned(manifest, dump("abc")), (CodeHints{{{1, {2, 4}}, {5, {6}}}, {3}, {7}}));
    EXPECT_EQ(read_learned(manifest, dump("xyz")), second);

    write_file(path.parent_path() / "routines.learned.toml", "format = 2");
    EXPECT_THAT(error_of([&] { read_learned(manifest, dump("abc")); }), HasSubstr("routines.learned.toml:1: format 2"));
}

} // namespace
} // namespace podlift::testing
