#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

TEST(Selftest, ASliceAgreesWithTheOracles) {
    const Workspace here;
    const Ran ran =
        here.podlift({"selftest", "--slice", wants_long_tests() ? "1/1" : "5/9", "--seed", "7", "--cases", "500"});
    ASSERT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("Unicorn keeps no x87 exception flags"));
    ASSERT_FALSE(ran.report.at("oracles").empty());
    for (const auto& oracle : ran.report.at("oracles")) {
        EXPECT_TRUE(oracle.at("failures").empty());
        EXPECT_EQ(oracle.at("total").at("cases"), 500 * oracle.at("total").at("forms").get<int>());
        for (const auto& [name, family] : oracle.at("families").items()) {
            if (name == "faults") continue;
            EXPECT_GT(family.at("returned"), family.at("cases").get<int>() / 3) << name;
        }
        const auto& x87 = oracle.at("families").at("x87");
        EXPECT_GT(x87.at("fast_x87"), x87.at("cases").get<int>() / 4);
        EXPECT_GT(x87.at("reference_x87"), x87.at("cases").get<int>() / 8);
    }
}

TEST(Selftest, SlicesShareOutAFamily) {
    const Workspace here;
    const auto count = [&](const std::string& slice) {
        return std::ranges::count(here.podlift({"selftest", "--list", "--family", "mmx", "--slice", slice}).output,
                                  '\n');
    };
    EXPECT_GT(count("1/1"), 100);
    EXPECT_EQ(count("1/2") + count("2/2"), count("1/1"));
}

TEST(Selftest, NamesAWrongOption) {
    const Workspace here;
    const std::pair<std::string, std::string> wrong[] = {
        {"--slice", "0/4"},  {"--slice", "5/4"},   {"--slice", "3"}, {"--slice", "1/x"},
        {"--family", "sse"}, {"--oracle", "qemu"}, {"--cases", "0"}, {"--slice", "9999/9999"}};
    for (const auto& [option, value] : wrong) {
        const Ran ran = here.podlift({"selftest", option, value});
        EXPECT_EQ(ran.status, 2) << option << " " << value;
        EXPECT_THAT(ran.output, HasSubstr(option + ": "));
    }
}

} // namespace
} // namespace podlift::testing
