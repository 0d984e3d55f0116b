#include <gmock/gmock.h>

#include <fstream>
#include <regex>

#include "lifter/manifest/manifest.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

// The symbols in the linker's map of a stand-in.
std::map<std::string, Address> linker_map(const std::string& executable) {
    std::map<std::string, Address> symbols;
    std::ifstream file(standin(executable + ".map"));
    const std::regex symbol(R"( +(0x[0-9a-f]+) +(?:PROVIDE \()?(\w+)( = .*)?)");
    std::smatch parts;
    for (std::string line; std::getline(file, line);) {
        if (std::regex_match(line, parts, symbol)) symbols[parts[2]] = std::stoul(parts[1], nullptr, 16);
    }
    return symbols;
}

TEST(MatchStandIn, CarriesTheShippedManifestToTheRelinkedBuild) {
    const Workspace here;
    const Ran ran = here.podlift({"match", standin(), standin("RELINKED.EXE"), "-m", pod_manifest(), "-o", "new.toml"});
    ASSERT_EQ(ran.status, 0) << ran.output;

    const lifter::Manifest shipped = lifter::read_manifest(pod_manifest()),
                           carried = lifter::read_manifest(here / "new.toml");
    const auto before = linker_map("WINPOD.EXE"), after = linker_map("RELINKED.EXE");
    std::map<Address, Address> truth;
    for (const auto& [name, address] : before) truth[address] = after.at(name);
    std::set<std::string> changed;
    for (const lifter::RoutineEntry& entry : shipped.routines) {
        const lifter::RoutineEntry& moved = *carried.find(entry.name);
        const bool is_present = before.contains(entry.name);
        EXPECT_EQ(moved.address, is_present ? std::optional(after.at(entry.name)) : std::nullopt) << entry.name;
        EXPECT_EQ(moved.not_placed.has_value(), !is_present) << entry.name << ": " << moved.not_placed.value_or("");
        EXPECT_EQ(moved.lift_only, entry.lift_only);
        if (ran.routine(entry.name).at("status") == "changed") changed.insert(entry.name);
    }
    EXPECT_THAT(changed, ::testing::ElementsAre("fill_triangle_spans", "span_shade"));
    int checked = 0;
    for (const auto& [name, address] : carried.globals) {
        const auto known = truth.find(shipped.globals.at(name));
        if (known == truth.end()) continue;
        EXPECT_EQ(address, known->second) << name;
        ++checked;
    }
    EXPECT_GE(checked, 60);

    // Lifting the whole renderer takes the compiler a while.
    Words fuzz{"fuzz", standin("RELINKED.EXE"), "-m", "new.toml"};
    if (!wants_long_tests()) fuzz.insert(fuzz.end(), {"-r", "span_shade", "-r", "cloud_clip_edge", "--cases", "200"});
    const Ran fuzzed = here.podlift(fuzz);
    EXPECT_EQ(fuzzed.status, 0) << fuzzed.output;
    for (const auto& routine : fuzzed.report.at("routines")) {
        const std::string name = routine.at("name");
        EXPECT_EQ(routine.at("verdict"), before.contains(name) && !shipped.find(name)->lift_only ? "match" : "skipped")
            << name;
    }
}

TEST(MatchDistlib, CarriesT32ToW32) {
    const Workspace here;
    const std::string w32 = t32_exe.parent_path() / "w32.exe";
    EXPECT_THAT(here.podlift({"lift", w32, "-m", manifest_for("t32"), "-o", "port"}).output,
                HasSubstr("`podlift match`"));

    const Ran ran = here.podlift({"match", t32_exe, w32, "-m", manifest_for("t32"), "-o", "w32.toml", "--compare"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    for (const auto& [name, address] :
         {std::pair{"memchr", "0x4027a0"}, {"strlen", "0x4097c0"}, {"aulldvrm", "0x40c0e0"}}) {
        EXPECT_EQ(ran.routine(name).at("status"), "identical");
        EXPECT_EQ(ran.routine(name).at("address"), address);
        EXPECT_EQ(ran.routine(name).at("behaviour").at("verdict"), "same");
    }
    const Ran fuzzed = here.podlift({"fuzz", w32, "-m", "w32.toml", "--cases", "200"});
    EXPECT_EQ(fuzzed.status, 0) << fuzzed.output;
    EXPECT_EQ(fuzzed.verdict("aulldvrm"), "match");
}

TEST(MatchLibgcc, TurnsSymbolsIntoAddresses) {
    const Workspace here;
    const std::filesystem::path posix = libgcc_dll_for("posix");
    ASSERT_EQ(here.podlift({"match", libgcc_dll, posix, "-m", manifest_for("libgcc"), "-o", "posix.toml"}).status, 0);
    const lifter::Manifest carried = lifter::read_manifest(here / "posix.toml");
    const lifter::Image image = lifter::load_image(posix);
    const lifter::Manifest original = lifter::read_manifest(manifest_for("libgcc"));
    for (const lifter::RoutineEntry& entry : original.routines)
        EXPECT_EQ(carried.find(entry.name)->address, image.resolve_symbol(*entry.symbol));
}

} // namespace
} // namespace podlift::testing
