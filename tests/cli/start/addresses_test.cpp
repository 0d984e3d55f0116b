#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

class Addresses : public ::testing::Test {
protected:
    Addresses() { write_guest(here, {{"first", "times 10 nop | inc eax | ret"}}); }

    Ran inspect_entry(const std::string& value) const {
        here.write("one.toml", "[routine.f]\naddress = " + value + "\n");
        return here.podlift({"inspect", "guest.exe", "-m", "one.toml"});
    }

    Workspace here;
};

TEST_F(Addresses, AreTakenAsDisassemblersWriteThem) {
    for (const std::string typed : {"40100Ah", "FUN_0040100a", "sub_40100A", ".text:0040100A", "40100a", "$40100A"}) {
        EXPECT_EQ(here.podlift({"inspect", "guest.exe", "--address", typed}).routine("sub_40100a").at("address"),
                  "0x40100a");
        EXPECT_EQ(inspect_entry('"' + typed + '"').routine("f").at("address"), "0x40100a");
    }
    EXPECT_EQ(here.podlift({"inspect", "guest.exe", "--symbol", "FUN_0040100a"}).routine("FUN_0040100a").at("address"),
              "0x40100a");
}

TEST_F(Addresses, HexDigitsWithoutAPrefixGetAHintAndAFailingStatus) {
    EXPECT_THAT(here.podlift({"inspect", "guest.exe", "--address", "401000"}).output, HasSubstr("write 0x401000"));
    for (const char* value : {"401000", "\"401000\"", "00401000", "401000h"})
        EXPECT_THAT(inspect_entry(value).output, HasSubstr("write 0x401000")) << value;

    here.write("two.toml", "[routine.good]\naddress = 0x40100a\n[routine.typo]\naddress = 401000\n");
    const Ran ran = here.podlift({"fuzz", "guest.exe", "-m", "two.toml", "--cases", "20"});
    EXPECT_EQ(ran.verdict("typo"), "error");
    EXPECT_NE(ran.status, 0);
    EXPECT_NE(here.podlift({"lift", "guest.exe", "-m", "two.toml", "-o", "port"}).status, 0);
}

} // namespace
} // namespace podlift::testing
