#include <gmock/gmock.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <functional>

#include "tests/harness/c_library/guest_library.hpp"

// The expected results are the host's C library's, or else follow the definition that a comment cites.
namespace podlift::testing {
namespace {

using Names = std::vector<std::string>;
using std::size_t;

const Names texts{"",     "a",    "A",  "b",     "ab",   "abc",   "aBC", "abd", "bc",       "abababc",  "ababc",
                  "@[`{", "`{@[", "Zz", "a\x80", "\xff", "a\x7f", ",,",  ", ",  ",a,,b c,", "abcdefghi"};
const std::vector<u32> counts{0, 1, 2, 3, 4, 5, 8, 9, 12};
constexpr size_t room = 32;

int sign(int number) { return (number > 0) - (number < 0); }

// A result is a number, or a place in the first argument.
struct Answer {
    Answer(const void* place) : place(static_cast<const char*>(place)) {}
    Answer(size_t number) : number(number) {}
    Answer(int number) : number(number) {}

    const char* place = nullptr;
    u32 number = 0;
};

using HostFunction = std::function<Answer(char* first, const char* second, size_t count)>;

// What a function is given. Its first argument is a string, with room after it if it writes there.
struct Shape {
    enum class Second { none, text, character } second = Second::none;
    enum class Count { absent, any, within_both } count = Count::absent;
    bool has_room = false;
    std::vector<u32> more = {}; // arguments at the end
};
using enum Shape::Second;
using enum Shape::Count;

class Strings : public ::testing::Test {
protected:
    void check(const Names& names, const Shape& shape, const HostFunction& host) {
        for (const std::string& name : names) {
            for (const std::string& first : texts) {
                for (const std::string& second : shape.second == none ? Names{""} : texts) {
                    for (const u32 count : shape.count == absent ? std::vector<u32>{0} : counts) {
                        check_call(name, shape, host, first, second, count);
                        if (HasFailure()) return;
                    }
                }
            }
        }
    }

    GuestLibrary guest;

private:
    void check_call(const std::string& name, const Shape& shape, const HostFunction& host, const std::string& first,
                    const std::string& second, u32 count) {
        std::string memory = first + '\0';
        if (shape.has_room) memory.resize(room, '#');
        const bool is_past_second = shape.second == text && count > second.size() + 1;
        if (shape.count == within_both && (count > memory.size() || is_past_second)) return;

        const Address start = guest.put(GuestLibrary::first_page, memory);
        std::vector<u32> arguments{start};
        if (shape.second == text) arguments.push_back(guest.put_text(GuestLibrary::second_page, second));
        // Only the low byte of a character counts.
        if (shape.second == character) arguments.push_back(0x1200 + static_cast<u8>(second[0]));
        if (shape.count != absent) arguments.push_back(count);
        arguments.insert(arguments.end(), shape.more.begin(), shape.more.end());

        const u32 actual = guest.call(name, arguments);
        const Answer expected = host(memory.data(), second.c_str(), count);
        EXPECT_EQ(actual, expected.place != nullptr ? start + (expected.place - memory.data()) : expected.number)
            << name << "('" << first << "', '" << second << "', " << count << ")";
        EXPECT_EQ(guest.read(start, memory.size()), memory) << name << "('" << second << "', " << count << ")";
    }
};

#define HOST(expression)                                                                      \
    []([[maybe_unused]] char* a, [[maybe_unused]] const char* b, [[maybe_unused]] size_t n) { \
        return Answer(expression);                                                            \
    }

// NOLINTBEGIN(clang-analyzer-security.*,bugprone-not-null-terminated-result): these functions are what is tested.
TEST_F(Strings, MeasureAndCompare) {
    check({"strlen"}, {}, HOST(strlen(a)));
    check({"strnlen"}, {.count = any}, HOST(strnlen(a, n)));
    check({"strcmp"}, {text}, HOST(sign(strcmp(a, b))));
    check({"strncmp"}, {text, any}, HOST(sign(strncmp(a, b, n))));
    check({"strcasecmp", "_stricmp", "_strcmpi"}, {text}, HOST(sign(strcasecmp(a, b))));
    check({"strncasecmp", "_strnicmp"}, {text, any}, HOST(sign(strncasecmp(a, b, n))));
    check({"memcmp", "bcmp"}, {text, within_both}, HOST(sign(memcmp(a, b, n))));
    check({"_memicmp"}, {text, within_both}, HOST(sign(strncasecmp(a, b, n))));
    const Address one = guest.put(GuestLibrary::first_page, {"a\0b", 3});
    const Address other = guest.put(GuestLibrary::second_page, {"a\0C", 3});
    EXPECT_EQ(guest.call("memcmp", {one, other, 3}), 1U) << "a zero does not end it";
    EXPECT_EQ(guest.call("_memicmp", {one, other, 3}), ~0U);
    for (int letter = EOF; letter < 256; ++letter) {
        EXPECT_EQ(guest.call("tolower", {static_cast<u32>(letter)}), static_cast<u32>(std::tolower(letter)));
        EXPECT_EQ(guest.call("toupper", {static_cast<u32>(letter)}), static_cast<u32>(std::toupper(letter)));
    }
}

TEST_F(Strings, Search) {
    check({"strchr", "index"}, {character}, HOST(strchr(a, *b)));
    check({"strchrnul"}, {character}, HOST(strchrnul(a, *b)));
    check({"strrchr", "rindex"}, {character}, HOST(strrchr(a, *b)));
    check({"memchr"}, {character, within_both}, HOST(memchr(a, *b, n)));
    check({"memrchr"}, {character, within_both}, HOST(memrchr(a, *b, n)));
    check({"rawmemchr"}, {.more = {0}}, HOST(rawmemchr(a, 0)));
    check({"strstr"}, {text}, HOST(strstr(a, b)));
    check({"strcasestr"}, {text}, HOST(strcasestr(a, b)));
    check({"strspn"}, {text}, HOST(strspn(a, b)));
    check({"strcspn"}, {text}, HOST(strcspn(a, b)));
    check({"strpbrk"}, {text}, HOST(strpbrk(a, b)));
    for (const std::string& a : texts) {
        for (const std::string& b : texts) {
            const Address in = guest.put(GuestLibrary::first_page, a), wanted = guest.put(GuestLibrary::second_page, b);
            EXPECT_EQ(guest.call("memmem", {in, static_cast<u32>(a.size()), wanted, static_cast<u32>(b.size())}),
                      a.find(b) == a.npos ? 0 : in + a.find(b));
        }
    }
}

TEST_F(Strings, Copy) {
    const auto check_with_fortified = [&](const std::string& name, Shape shape, const HostFunction& host) {
        shape.has_room = true;
        check({name}, shape, host);
        shape.more = {room};
        check({"__" + name + "_chk"}, shape, host);
    };
    check_with_fortified("strcpy", {text}, HOST(strcpy(a, b)));
    check_with_fortified("stpcpy", {text}, HOST(stpcpy(a, b)));
    check_with_fortified("strcat", {text}, HOST(strcat(a, b)));
    check_with_fortified("strncpy", {text, any}, HOST(strncpy(a, b, n)));
    check_with_fortified("stpncpy", {text, any}, HOST(stpncpy(a, b, n)));
    check_with_fortified("strncat", {text, any}, HOST(strncat(a, b, n)));
    check_with_fortified("memcpy", {text, within_both}, HOST(memcpy(a, b, n)));
    check_with_fortified("mempcpy", {text, within_both}, HOST(mempcpy(a, b, n)));
    check_with_fortified("memset", {character, within_both}, HOST(memset(a, *b, n)));
    // OpenBSD defines these two by snprintf.
    check_with_fortified("strlcpy", {text, any}, HOST(snprintf(a, n, "%s", b)));
    check_with_fortified("strlcat", {text, any}, [](char* a, const char* b, size_t n) {
        const size_t used = strnlen(a, n);
        return Answer(used + snprintf(a + used, n - used, "%s", b));
    });
    check_with_fortified("explicit_bzero", {.count = within_both}, HOST(memset(a, 0, n)));
    for (const u32 count : {0, 2, 3, 6}) {
        std::string memory(8, '#');
        const Address to = guest.put(GuestLibrary::first_page, memory);
        const auto* end = static_cast<char*>(memccpy(memory.data(), "abcdef", 'c', count));
        EXPECT_EQ(guest.call("_memccpy", {to, guest.put(GuestLibrary::second_page, "abcdef"), 'c', count}),
                  end == nullptr ? 0 : to + (end - memory.data()));
        EXPECT_EQ(guest.read(to, 8), memory);
    }
}

TEST_F(Strings, MoveOverlappingBytes) {
    for (const std::string name : {"memmove", "memcpy", "bcopy"}) {
        for (u32 to = 0; to < 12; ++to) {
            for (const u32 count : counts) {
                constexpr u32 from = 5;
                std::string memory = "abcdefghijklmnopqrstuvwx";
                const Address start = guest.put(GuestLibrary::first_page, memory);
                const bool is_swapped = name == "bcopy";
                guest.call(name, {start + (is_swapped ? from : to), start + (is_swapped ? to : from), count});
                memmove(&memory[to], &memory[from], count);
                ASSERT_EQ(guest.read(start, memory.size()), memory) << name << " to " << to;
            }
        }
    }
}

// These follow Microsoft's C runtime reference.
TEST_F(Strings, ChangeInPlace) {
    const auto mapped = [](int (*map)(int)) {
        return [map](char* a, const char*, size_t) {
            std::transform(a, a + strlen(a), a, [&](u8 letter) { return map(letter); });
            return Answer(a);
        };
    };
    check({"_strlwr"}, {}, mapped(std::tolower));
    check({"_strupr"}, {}, mapped(std::toupper));
    check({"_strset"}, {character}, HOST(memset(a, *b, strlen(a))));
    check({"_strnset"}, {character, any}, HOST(memset(a, *b, strnlen(a, n))));
    check({"_strrev"}, {}, [](char* a, const char*, size_t) {
        std::reverse(a, a + strlen(a));
        return Answer(a);
    });
}

TEST_F(Strings, Split) {
    constexpr Address state = GuestLibrary::second_page;
    for (const std::string name : {"strtok", "strtok_r", "strtok_s", "strsep"}) {
        for (const std::string& whole : texts) {
            for (const char* separators : {"", ",", ", ", "b"}) {
                std::string memory = whole;
                const Address start = guest.put_text(GuestLibrary::first_page, whole);
                const Address set = guest.put_text(GuestLibrary::second_page, separators);
                guest.write(state, {reinterpret_cast<const char*>(&start), 4});
                char* rest = memory.data();
                for (int turn = 0; turn < 8; ++turn) {
                    const bool is_strsep = name == "strsep";
                    const char* token = is_strsep ? strsep(&rest, separators)
                                                  : strtok_r(turn == 0 ? memory.data() : nullptr, separators, &rest);
                    const u32 first = is_strsep ? state : turn == 0 ? start : 0;
                    ASSERT_EQ(guest.call(name, {first, set, state}), token ? start + (token - memory.data()) : 0)
                        << name << " of " << whole;
                }
                EXPECT_EQ(guest.read(start, memory.size()), memory);
            }
        }
    }
}
// NOLINTEND(clang-analyzer-security.*,bugprone-not-null-terminated-result)

TEST_F(Strings, Duplicate) {
    for (const std::string& each : texts) {
        const Address start = guest.put_text(GuestLibrary::first_page, each);
        const Address whole = guest.call("_strdup", {start}), part = guest.call("strndup", {start, 2});
        EXPECT_EQ(guest.read(whole, each.size() + 1), each + '\0');
        EXPECT_EQ(guest.read(part, each.substr(0, 2).size() + 1), each.substr(0, 2) + '\0');
        guest.call("free", {whole});
        guest.call("free", {part});
    }
}

TEST_F(Strings, CheckedOnesStopOneBytePastTheirRoom) {
    const Address to = GuestLibrary::first_page, from = guest.put_text(GuestLibrary::second_page, "abc");
    constexpr u32 size = 0xabcd; // stands for the room
    const struct {
        const char* name;
        std::vector<u32> arguments;
        u32 needed;
        const char* result;
    } calls[] = {{"__memmove_chk", {to, from, 4, size}, 4, "abc"}, {"__mempcpy_chk", {to, from, 4, size}, 4, "abc"},
                 {"__memset_chk", {to, 'z', 1, size}, 1, "zy"},    {"__explicit_bzero_chk", {to, 2, size}, 2, ""},
                 {"__strcpy_chk", {to, from, size}, 4, "abc"},     {"__stpcpy_chk", {to, from, size}, 4, "abc"},
                 {"__strncpy_chk", {to, from, 7, size}, 7, "abc"}, {"__stpncpy_chk", {to, from, 7, size}, 7, "abc"},
                 {"__strlcpy_chk", {to, from, 7, size}, 7, "abc"}, {"__strlcat_chk", {to, from, 7, size}, 7, "xyabc"},
                 {"__strcat_chk", {to, from, size}, 6, "xyabc"},   {"__strncat_chk", {to, from, 2, size}, 5, "xyab"},
                 {"memcpy_s", {to, size, from, 4}, 4, "abc"},      {"strcpy_s", {to, size, from}, 4, "abc"},
                 {"strcat_s", {to, size, from}, 6, "xyabc"},       {"strncpy_s", {to, size, from, 2}, 3, "ab"},
                 {"strncat_s", {to, size, from, 2}, 5, "xyab"}};
    for (const auto& call : calls) {
        const auto with_room = [&](u32 bytes) {
            std::vector<u32> arguments = call.arguments;
            std::ranges::replace(arguments, size, bytes);
            guest.write(to, {"xy\0#####", 8});
            return arguments;
        };
        EXPECT_EQ(guest.ending_of(call.name, with_room(call.needed - 1)), Reason::invalid_opcode) << call.name;
        const u32 result = guest.call(call.name, with_room(call.needed));
        EXPECT_STREQ(guest.read(to, 8).c_str(), call.result) << call.name;
        EXPECT_EQ(result == 0, std::string(call.name).ends_with("_s")) << call.name;
    }
    constexpr u32 truncate = ~0U, was_truncated = 80;
    EXPECT_EQ(guest.call("strncpy_s", {to, 3, from, truncate}), was_truncated);
    EXPECT_STREQ(guest.read(to, 8).c_str(), "ab");
}

} // namespace
} // namespace podlift::testing
