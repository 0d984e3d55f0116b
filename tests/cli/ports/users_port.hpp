#pragma once

#include <gmock/gmock.h>

#include "tests/support/guest.hpp"

namespace podlift::testing {

// A guest and its port in port/, which a test edits as a user would.
class UsersPortTest : public ::testing::Test {
protected:
    void lift(const std::vector<GuestRoutine>& routines) const {
        write_guest(here, routines);
        const Ran ran = here.podlift({"lift", "guest.exe", "-o", "port"});
        ASSERT_EQ(ran.status, 0) << ran.output;
    }

    Ran fuzz(const Words& environment = {}) const {
        return here.podlift({"fuzz", "guest.exe", "--port", "port", "--jobs", "1", "--no-shrink"}, environment);
    }

    void prepend(const std::string& file, const std::string& text) const { here.write(file, text + here.read(file)); }

    Workspace here;
};

} // namespace podlift::testing
