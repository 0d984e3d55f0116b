// A compiler that fuses a multiplication with an addition rounds once where the x87 rounds twice.

#include <gtest/gtest.h>

#ifdef __x86_64__
#define MAY_FUSE [[gnu::target("fma"), gnu::noinline]]
#else
#define MAY_FUSE [[gnu::noinline]]
#endif

namespace podlift::x87::test {
namespace {

MAY_FUSE double multiply_and_add(double a, double b, double c) { return a * b + c; }

TEST(Contraction, IsOff) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("fma")) GTEST_SKIP() << "the host cannot fuse";
#endif
    // The product is 1 - 2^-60, which rounds to 1.
    const volatile double above = 1 + 0x1p-30, below = 1 - 0x1p-30, minus_one = -1;
    EXPECT_EQ(multiply_and_add(above, below, minus_one), 0);
}

} // namespace
} // namespace podlift::x87::test
