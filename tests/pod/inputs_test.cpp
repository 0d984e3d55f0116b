// The written inputs of the shipped routines.toml expose the slips that a porter is likely to make.
#include <gmock/gmock.h>

#include <filesystem>
#include <regex>
#include <string>
#include <vector>

#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using ::testing::HasSubstr;

struct Slip {
    std::string routine;
    std::string pattern;     // a regular expression over the routine's lifted source
    std::string replacement; // for its first match
};

const std::string first_instruction = R"(at\(0x\w+\);)";

// No routine's cases pass through another's slip, so that one port can hold them all.
const std::vector<Slip> slips{
    // These keep to what their only caller passes.
    {"fixed_sqrt", first_instruction, "$& eax = 0xf76b;"},
    {"set_projection_focal", first_instruction, "$& eax = 0xd8f0;"},
    {"set_near_plane", first_instruction, "$& eax = 0x14e20;"},
    {"set_view_size", first_instruction, "$& edx = eax == 640 ? 480 : 200;"},
    // This swaps the two focal lengths.
    {"build_horizon", R"(\(focal_x\)([^]*?)\(focal_y\))", "(focal_y)$1(focal_x)"},
    // This does not read the zero after the coverage masks, when the cloud filler has a span of 640 pixels.
    {"coverage_mark_spans_at", R"(top_bits \+ edx \* 4)", "top_bits + (edx > 639 ? 639 : u32(edx)) * 4"},
    // These take a global for zero.
    {"build_shade_row", R"(mem\.u32\(track_colour\))", "u32(0)"},
    {"place_sun_marker", R"(mem\.u8\(is_32_bit\))", "u8(0)"},
    // This compares a row's ends, where the original tests their difference.
    {"span_cloud", R"(i32\(ebp\) > 0)", "mem.i32(esi + 0x10).load() > mem.i32(esi).load()"},
};

TEST(PodInputs, TheWrittenCasesExposeEachSlip) {
    if (!wants_long_tests()) GTEST_SKIP() << "set PODLIFT_LONG=1";
    const Workspace here;
    Words lift{"lift", standin(), "-o", "port"};
    Words fuzz{"fuzz",   standin(), "--port",      "port",        "--cases", "60",
               "--jobs", "1",       "--no-shrink", "--no-search", "--quick"};
    for (const Slip& slip : slips) {
        lift.insert(lift.end(), {"-r", slip.routine});
        fuzz.insert(fuzz.end(), {"-r", slip.routine});
    }
    const Ran lifted = here.podlift(lift);
    ASSERT_EQ(lifted.status, 0) << lifted.output;
    for (const Slip& slip : slips) {
        const std::string file = "port/routines/" + slip.routine + ".cpp";
        const std::string source = here.read(file);
        const std::string slipped = std::regex_replace(source, std::regex(slip.pattern), slip.replacement,
                                                       std::regex_constants::format_first_only);
        ASSERT_NE(slipped, source) << file << " has no " << slip.pattern;
        here.write(file, slipped);
    }

    const Ran ran = here.podlift(fuzz);
    EXPECT_EQ(ran.status, 1) << ran.output;
    for (const Slip& slip : slips) EXPECT_EQ(ran.verdict(slip.routine), "mismatch") << slip.routine;
}

// Makes the cloud filler's first cases within one, and sorts the triangles of their fans. Three rows can be ordered in
// 13 ways. Each way has three windings, but level corners are always on a line, which leaves 37 for each of 6 counts.
const std::string census_of_cloud_fans = R"('''
local function sign(n) return n > 0 and 1 or n < 0 and -1 or 0 end
local seen, shapes, full_screen = {}, 0, {}
for index = 0, 1109 do
  case = index
  polygons.cloud_fan()
  local function corner(i) return { x = Vertex(reg.edx, i).x & 0x3ff, y = Vertex(reg.edx, i).y & 0x3ff } end
  for k = 0, reg.eax - 3 do
    local a, b, c = corner(0), corner(k + 2), corner(k + 1)
    local cross = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
    local shape = table.concat({ reg.eax, sign(a.y - b.y), sign(b.y - c.y), sign(c.y - a.y), sign(cross) }, " ")
    if not seen[shape] then seen[shape], shapes = true, shapes + 1 end
    if math.abs(cross) == 640 * 480 then full_screen[sign(cross)] = true end
  end
end
assert(shapes == 37 * 6, "only " .. shapes .. " shapes")
assert(full_screen[1] and full_screen[-1], "no full screen in both windings")
''')";

TEST(PodInputs, TheCloudFillerGetsEveryOrderingAndWindingAndTheFullScreen) {
    const Workspace here;
    std::filesystem::copy(pod_manifest(), here / "routines.toml");
    std::filesystem::create_directory_symlink(source_dir() / "pod", here / "pod");
    here.edit("routines.toml", "\"polygons.cloud_fan()\"", census_of_cloud_fans);

    const Ran ran = here.podlift({"fuzz", standin(), "-r", "fill_cloud_spans", "--dry-run", "--cases", "1"});
    EXPECT_EQ(ran.status, 0) << ran.output;
    EXPECT_THAT(ran.output, HasSubstr("made 1 case"));
}

} // namespace
} // namespace podlift::testing
