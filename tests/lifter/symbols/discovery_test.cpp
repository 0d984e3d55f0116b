#include "lifter/symbols/discovery.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <regex>
#include <set>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

// The first group of each match in what objdump prints.
std::set<Address> addresses_from_objdump(const std::string& option, const std::filesystem::path& file,
                                         const char* pattern) {
    const std::string text = Workspace().run({"objdump", option, file}).output;
    const std::regex expression(pattern);
    std::set<Address> addresses;
    for (std::sregex_iterator found(text.begin(), text.end(), expression); found != std::sregex_iterator(); ++found)
        addresses.insert(std::stoul((*found)[1], nullptr, 16));
    return addresses;
}

// The compiler has written a record for unwinding for each function, and for each cold part that it has split off.
TEST(Discovery, FindsTheFunctionsOfLibrariesWithoutTheirSymbols) {
    for (const std::filesystem::path& file : {zlib_dll, libgcc_dll}) {
        lifter::Image image = lifter::load_image(file);
        std::set<Address> functions = addresses_from_objdump("--dwarf=frames", file, " pc=([0-9a-f]{8})");
        std::erase_if(functions, [&](Address address) { return !image.in_code_section(address); });
        for (const lifter::Symbol& symbol : std::exchange(image.symbols, {})) {
            if (symbol.name.ends_with(".cold")) functions.erase(symbol.address);
        }
        const std::set<Address> instructions =
            addresses_from_objdump("-d", file, "\n([0-9a-f]{8}):\t[0-9a-f ]+\t[a-z]");

        const std::vector<Address> listed = lifter::discover_routines(image);
        const std::size_t found = std::ranges::count_if(listed, [&](Address each) { return functions.contains(each); });
        const std::size_t code =
            std::ranges::count_if(listed, [&](Address each) { return instructions.contains(each); });
        ASSERT_GT(functions.size(), 200U);
        EXPECT_GE(100 * found, 95 * functions.size()) << file;
        EXPECT_GT(100 * code, 98 * listed.size()) << file;
    }
}

} // namespace
} // namespace podlift::testing
