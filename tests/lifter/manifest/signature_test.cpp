#include "lifter/manifest/signature.hpp"

#include <string>
#include <utility>
#include <vector>

#include "tests/lifter/manifest/manifests.hpp"

namespace podlift::testing {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

std::string spelled_out(const std::string& text) { return to_text(lifter::parse_signature({text, "m.toml", 7})); }

TEST(Signature, TakesACPrototypeAndFillsInTheUsualLocations) {
    const Pairs samples{
        {"void f(void);", "void ()"},
        {"unsigned long crc32(unsigned long crc, const Bytef *text, unsigned length)",
         "u32 @eax (u32 crc @stack0, ptr text @stack1, u32 length @stack2)"},
        {"void *(char c, double d, struct node **const n, unsigned long long u, f80 x, const short s)",
         "ptr @eax (i8 c @stack0, f64 d @stack1, ptr n @stack3, u64 u @stack4, f80 x @stack6, i16 s @stack9)"},
        {"int64_t (void *a@ecx, int b, int c @stack4, int d)",
         "i64 @edx:eax (ptr a @ecx, i32 b @stack0, i32 c @stack4, i32 d @stack5)"},
        {"bool f @dh (u8 a @al, u8 b @ah)", "bool @dh (u8 a @al, u8 b @ah)"},
        {"float @eax f (f64 y @st1,\n f32 x @st0)", "f32 @eax (f64 y @st1, f32 x @st0)"},
        {"{u32 a @dx:ax, f80 b @st1} ()", "{u32 a @dx:ax, f80 b @st1} ()"}};
    for (const auto& [text, expected] : samples) {
        EXPECT_EQ(spelled_out(text), expected);
        EXPECT_EQ(spelled_out(expected), expected);
    }
}

TEST(Signature, AnErrorNamesThePlaceAndTheCause) {
    const Pairs samples{{"", "m.toml:7: in 'signature', at its end: expected a type"},
                        {"void (u32 a,\n u31 b)", "m.toml:8: in 'signature', at 'u31 b)': unknown type 'u31'"},
                        {"void (u32 @eax)", "at '@eax)': expected a name"},
                        {"void (u32 a @rax)", "at 'rax)': expected a location"},
                        {"void (u32 a @st8)", "expected a location"},
                        {"void (u32 a @esp)", "esp cannot hold a value"},
                        {"void (u32 a @dl)", "u32 does not fit in the 8 bits of dl"},
                        {"void (f32 a @edx:eax)", "f32 does not fill the 64 bits of edx:eax"},
                        {"void (u32 a @st0)", "st0 holds an f32, f64 or f80, not u32"},
                        {"void (u32 a @eax:ax)", "a pair is two different registers of one size"},
                        {"void (u64 a @eax:eax)", "a pair is two different registers of one size"},
                        {"void (u32 a @eax, u8 b @ah)", "'b' at ah overlaps 'a', the u32 at eax"},
                        {"void (f64 a, u32 b @stack1)", "'b' at stack1 overlaps 'a', the f64 at stack0"},
                        {"void (f64 a @st0, f64 b @st0)", "overlaps"},
                        {"void (u32 a, u32 a)", "the name 'a' is used twice"},
                        {"void (f64 a @st0, f64 b @st2)", "an argument is in st2, but none is in st1"},
                        {"void (u64 a @stack255)", "end at stack255"},
                        {"long double ()", "write f64 or f80"},
                        {"{u32 a} ()", "expected '@' and the location of 'a'"},
                        {"void (u32 a", "at its end: expected ',' or ')'"},
                        {"void () */ x", "expected the end"}};
    for (const auto& [text, expected] : samples)
        EXPECT_THAT(error_of([&text = text] { spelled_out(text); }), HasSubstr(expected)) << text;
}

TEST(Signature, DamagedTextIsRefusedOrReadsBackTheSame) {
    const std::string sound = "{i32 q @eax, f80 r @st0} f(i64 n @edx:eax, const char *s, f64 x @st0, u8 b @bh)";
    for (std::uint64_t seed = 0; seed < rounds(500); ++seed) {
        std::string text;
        error_of([&] { text = spelled_out(corrupt(sound, seed)); });
        EXPECT_EQ(text.empty() ? "" : spelled_out(text), text);
    }
}

TEST_F(ManifestTest, ABadSignatureIsRefusedWhenTheManifestIsRead) {
    EXPECT_THAT(error_of([&] { read("[routine.f]\naddress = 1\nsignature = 'void (u32 a @al)'\n"); }),
                HasSubstr("routines.toml:3: in 'signature', at 'al)'"));
}

} // namespace
} // namespace podlift::testing
