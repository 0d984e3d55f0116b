// Real builds, with their symbols as the judge. The matcher is given images without them.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "lifter/match/matcher.hpp"
#include "tests/support/paths.hpp"

namespace podlift::lifter::match {
namespace {

Image runtime(const std::string& threads, const std::string& name) {
    return load_image(testing::libgcc_dll_for(threads).parent_path() / name);
}

enum class Relocations { kept, hidden };

Image stripped(Image image, Relocations relocations) {
    image.symbols.clear();
    if (relocations == Relocations::hidden) image.relocations.clear();
    return image;
}

// The thread models give a mutex different types, and so one constructor different names.
std::string common_name(std::string name) {
    for (const std::string_view mutex : {"P17__gthread_mutex_t", "P27__gthr_win32_legacy_mutex_t"}) {
        if (name.ends_with(mutex)) return name.replace(name.size() - mutex.size(), mutex.size(), "Pi");
    }
    return name;
}

struct Score {
    int large = 0, placed = 0; // exported routines of 20 instructions or more that both builds have
    int changed = 0;
    int all = 0, all_placed = 0;
    std::vector<std::string> wrong; // of any size, and those that the new build lacks
    int data = 0, data_placed = 0;

    double share() const { return 100.0 * placed / std::max(large, 1); }
};

Score score(const Image& before, const Image& after, Relocations relocations = Relocations::kept) {
    std::map<Address, std::set<std::string>> old_names, new_names;
    std::set<std::string> present;
    std::set<Address> listed, data;
    for (const Symbol& symbol : before.symbols) {
        old_names[symbol.address].insert(common_name(symbol.name));
        if (symbol.exported) (symbol.code ? listed : data).insert(symbol.address);
    }
    for (const Symbol& symbol : after.symbols) {
        new_names[symbol.address].insert(common_name(symbol.name));
        if (symbol.exported) present.insert(symbol.name);
    }
    const Image old_bare = stripped(before, relocations), new_bare = stripped(after, relocations);
    Matcher matcher(old_bare, new_bare, listed);

    Score score;
    const auto judge = [&](Address from, Address to) {
        const auto is_there = [&](const std::string& name) { return name[0] != '.' && new_names[to].contains(name); };
        if (std::ranges::none_of(old_names[from], is_there))
            score.wrong.push_back(fmt::format("{:#x} {} at {:#x} {}", from, *old_names[from].rbegin(), to,
                                              fmt::join(new_names[to], " ")));
    };
    Build sizes(before, after);
    for (const Address entry : listed) {
        const Finding finding = matcher.find(entry);
        if (finding.address) judge(entry, *finding.address);
        if (std::ranges::none_of(old_names[entry], [&](const std::string& name) { return present.contains(name); }))
            continue;
        ++score.all;
        score.all_placed += finding.address.has_value();
        if (sizes.trace(entry, [&](Address address) { return old_names.contains(address); }).ops.size() < 20) continue;
        ++score.large;
        score.placed += finding.address.has_value();
        score.changed += finding.status == Status::changed;
    }
    for (const Address address : data) {
        const auto placed = matcher.addresses().place(address).address;
        if (placed) judge(address, *placed);
        ++score.data;
        score.data_placed += placed.has_value();
    }
    fmt::print("placed {} of {} large routines ({:.1f}%, {} changed), {} of {} in all, {} of {} data; {} wrong\n",
               score.placed, score.large, score.share(), score.changed, score.all_placed, score.all, score.data_placed,
               score.data, score.wrong.size());
    return score;
}

void expect_share(const Score& score, double share) {
    EXPECT_GE(score.share(), share);
    EXPECT_TRUE(score.wrong.empty()) << fmt::format("{}", fmt::join(score.wrong, "\n"));
}

TEST(MatchLibraries, CarriesLibgccBetweenThreadModels) {
    const Image win32 = runtime("win32", "libgcc_s_dw2-1.dll"), posix = runtime("posix", "libgcc_s_dw2-1.dll");
    expect_share(score(win32, posix), 85);
    expect_share(score(posix, win32), 85);
    expect_share(score(win32, posix, Relocations::hidden), 85);
}

TEST(MatchLibraries, TellsTheTwinsOfLibstdcxxApart) {
    const Image win32 = runtime("win32", "libstdc++-6.dll"), posix = runtime("posix", "libstdc++-6.dll");
    expect_share(score(win32, posix), 95);
    expect_share(score(posix, win32, Relocations::hidden), 95);
}

TEST(MatchLibraries, PlacesNothingWronglyInAnotherLibrary) {
    const Image libgcc = runtime("win32", "libgcc_s_dw2-1.dll"), gomp = runtime("win32", "libgomp-1.dll");
    const Image quadmath = runtime("posix", "libquadmath-0.dll"), zlib = load_image(testing::zlib_dll);
    for (const auto& [before, after] :
         {std::pair{&libgcc, &quadmath}, {&quadmath, &libgcc}, {&gomp, &libgcc}, {&zlib, &gomp}})
        EXPECT_EQ(score(*before, *after).wrong, std::vector<std::string>());
}

TEST(MatchLibraries, FindsPositionIndependentCodeAtAnotherBase) {
    const Image before = load_image(testing::libm_so), after = load_image(testing::libm_so, {.base = 0x30000000});
    const Score moved = score(before, after);
    expect_share(moved, 99);
    EXPECT_EQ(moved.changed, 0);
}

} // namespace
} // namespace podlift::lifter::match
