#include "runtime/digest.hpp"

#include <gtest/gtest.h>

#include <string>

#include "support/sha256.hpp"

namespace podlift::testing {
namespace {

TEST(Digest, IsLibmdsAtEveryLengthOfPadding) {
    std::string message;
    for (int length = 0; length < 200; ++length) {
        EXPECT_EQ(digest::sha256_of({reinterpret_cast<const u8*>(message.data()), message.size()}), sha256(message));
        message += static_cast<char>(length * 37);
    }
}

} // namespace
} // namespace podlift::testing
