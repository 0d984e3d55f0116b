#include <gmock/gmock.h>

#include <cerrno>
#include <map>
#include <random>

#include "tests/harness/c_library/guest_library.hpp"

namespace podlift::testing {
namespace {

constexpr u32 small_heap = 1 << 20;

// Allocates, resizes and frees at random, and keeps a copy of what each block must hold.
class Churn {
public:
    void step() {
        const u32 size = draw(1U << draw(15));
        const u32 choice = draw(blocks_.size() > 60 ? 9 : 6);
        if (blocks_.empty() || choice == 0) return add(guest.call("malloc", {size}), size, "");
        if (choice == 1) return add(guest.call("calloc", {size, 1}), size, std::string(size, '\0'));
        if (choice == 2) {
            const u32 alignment = 1U << draw(13);
            const Address address = guest.call("memalign", {alignment, size});
            ASSERT_EQ(address % alignment, 0U);
            return add(address, size, "");
        }
        const auto block = blocks_.extract(std::next(blocks_.begin(), draw(blocks_.size())));
        ASSERT_EQ(guest.read(block.key(), block.mapped().size()), block.mapped());
        if (choice < 5)
            return add(guest.call("realloc", {block.key(), size + 1}), size + 1, block.mapped().substr(0, size + 1));
        guest.call("free", {block.key()});
    }

    void free_all() {
        for (const auto& [address, contents] : blocks_) guest.call("free", {address});
    }

    GuestLibrary guest{small_heap};
    std::vector<Address> addresses;
    u64 bytes_asked_for = 0;

private:
    u32 draw(std::size_t limit) { return random_() % limit; }

    void add(Address address, u32 size, const std::string& start) {
        ASSERT_TRUE(guest.heap().contains(address) && guest.heap().contains(address + size));
        ASSERT_EQ(address % 16, 0U);
        ASSERT_EQ(guest.read(address, start.size()), start);
        const auto [block, is_new] = blocks_.emplace(address, std::string(size, static_cast<char>(1 + draw(255))));
        ASSERT_TRUE(is_new);
        ASSERT_TRUE(std::next(block) == blocks_.end() || address + size <= std::next(block)->first);
        ASSERT_TRUE(block == blocks_.begin() || std::prev(block)->first + std::prev(block)->second.size() <= address);
        guest.write(address, block->second);
        addresses.push_back(address);
        bytes_asked_for += size;
    }

    std::mt19937 random_{1};
    std::map<Address, std::string> blocks_;
};

TEST(Heap, KeepsBlocksApartReusesThemAndRepeatsItself) {
    Churn churn, again;
    for (int i = 0; i < 10'000; ++i) ASSERT_NO_FATAL_FAILURE(churn.step()) << "step " << i;
    EXPECT_GT(churn.bytes_asked_for, 4 * small_heap);
    churn.free_all();
    EXPECT_NE(churn.guest.call("malloc", {small_heap - 32}), 0U) << "all has been merged again";

    for (int i = 0; i < 500; ++i) again.step();
    churn.addresses.resize(again.addresses.size());
    EXPECT_EQ(again.addresses, churn.addresses);
}

TEST(Heap, GivesNullWhenItHasNoRoom) {
    GuestLibrary guest(small_heap);
    const Address kept = guest.call("realloc", {0, 100});
    guest.write(kept, "kept");
    for (const u32 size : {small_heap - 100, small_heap, 0x80000000U, 0xfffffff0U, 0xffffffffU}) {
        EXPECT_EQ(guest.call("malloc", {size}), 0U) << size;
        EXPECT_EQ(guest.take_errno(), ENOMEM);
        EXPECT_EQ(guest.call("_aligned_malloc", {size, 64}), 0U) << size;
        EXPECT_EQ(guest.call("posix_memalign", {GuestLibrary::first_page, 64, size}), u32{ENOMEM});
        EXPECT_EQ(guest.ending_of("_Znwj", {size}), Reason::invalid_opcode);
    }
    EXPECT_EQ(guest.call("calloc", {0x10000, 0x10001}), 0U) << "the product does not fit 32 bits";
    EXPECT_EQ(guest.call("realloc", {kept, small_heap}), 0U);
    EXPECT_EQ(guest.read(kept, 4), "kept");
    EXPECT_EQ(guest.call("posix_memalign", {GuestLibrary::first_page, 48, 1}), u32{EINVAL});
    EXPECT_EQ(guest.call("realloc", {kept, 0}), 0U);
    EXPECT_EQ(guest.call("posix_memalign", {GuestLibrary::first_page, 16, 1}), 0U);
    EXPECT_EQ(guest.dword_at(GuestLibrary::first_page), kept) << "a size of 0 has freed it";
}

TEST(Heap, ALargeBlockCostsOnlyThePagesThatAreWritten) {
    GuestLibrary guest;
    const std::size_t before = guest.touched_pages();
    EXPECT_NE(guest.call("calloc", {200, 1 << 20}), 0U);
    EXPECT_LT(guest.touched_pages(), before + 5);
}

TEST(Heap, IgnoresOtherMemoryAndStopsAtWhatIsNoBlock) {
    GuestLibrary guest;
    const Address first = guest.call("malloc", {40}), second = guest.call("malloc", {40});
    const Address third = guest.call("malloc", {40});
    for (const Address other : {0U, GuestLibrary::first_page})
        EXPECT_EQ(guest.ending_of("free", {other}), Reason::returned);
    EXPECT_EQ(guest.ending_of("realloc", {GuestLibrary::first_page, 8}), Reason::invalid_opcode);
    guest.call("free", {first});
    guest.call("free", {second});
    for (const Address bad : {first, second, third + 1, third + 16, third + 0x1000, guest.heap().address})
        EXPECT_EQ(guest.ending_of("free", {bad}), Reason::invalid_opcode) << bad - first;
    guest.write(third, std::string(44, 'x'));
    EXPECT_EQ(guest.ending_of("free", {third}), Reason::invalid_opcode) << "it was written past its end";
}

} // namespace
} // namespace podlift::testing
