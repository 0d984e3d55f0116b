#include "harness/report/document.hpp"

#include <gmock/gmock.h>

namespace podlift::harness {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Document sample() {
    Document remarks;
    remarks.say("It read {}", "eax");
    remarks.indented().add(Table{"lr", {"what", "n"}, {{"é", "100"}, {"flags", "7"}, {"third", "8"}}, 2});
    remarks.add(Paragraph{{"two\nlines", Tone::doubtful}});
    remarks.add(Code{{Text("> inc eax", Tone::bad)}});
    remarks.page_only().say("a detail");
    remarks.add(Pictures{{"screen", "data:,", 4, 2}});
    Document whole;
    whole.add_remarks({"draw", {"mismatch", Tone::bad}}, remarks);
    return whole;
}

TEST(Writers, TextIsIndentedAlignedAndShort) {
    EXPECT_EQ(as_text(sample()), R"(draw: mismatch
  It read eax
    what     n
    é      100
    flags    7
    and 1 more, which --json lists
  two
  lines
  > inc eax

)");
}

TEST(Writers, APageHasEverything) {
    const std::string page = as_html(sample());
    for (const char* markup :
         {R"(<h3>draw <span class="bad">mismatch</span></h3>)", "<p>It read eax</p>",
          R"(<tr><th>what</th><th class="number">n</th></tr>)", R"(<tr><td>third</td><td class="number">8</td></tr>)",
          "<pre class=\"doubtful\">two\nlines</pre>", R"(<b class="bad">&#62; inc eax</b>)", "<p>a detail</p>",
          R"(<img alt="screen" width="4" style="aspect-ratio: 4 / 2" src="data:,">)"})
        EXPECT_THAT(page, HasSubstr(markup));
    EXPECT_THAT(page, Not(HasSubstr("more, which")));
}

TEST(Writers, RemarksThatTextWouldNotShowGetNoHeading) {
    Document remarks, whole;
    remarks.page_only().say("a detail");
    remarks.add(Paragraph{});
    whole.add_remarks({"draw"}, remarks);
    EXPECT_EQ(as_text(whole), "");
}

TEST(Writers, ColourTakesNoRoomInATable) {
    const Document document{.parts = {Table{"ll", {}, {{Text("match", Tone::good), "1"}, {"verdict", "2"}}}}};
    EXPECT_EQ(as_text(document, true), "\x1b[32mmatch\x1b[0m    1\nverdict  2\n");
}

Document with_name(const std::string& name) {
    Document document{.parts = {Heading{name, name}, Table{"lr", {name, name}, {{name, name}}}}};
    document.say("{}", name);
    return document;
}

TEST(Writers, NamesStayOnTheirLine) {
    const std::string name = R"(a\x0a\x09\x1b\x9b)";
    EXPECT_EQ(as_text(with_name("a\n\t\x1b\xc2\x9b"), true), fmt::format("{0}: {0}\n{0}  {0}\n{0}  {0}\n{0}\n", name));
}

TEST(Writers, NamesAreNoMarkup) {
    const std::string name = "<u>\"";
    Document document = with_name(name);
    document.add(Code{{name}});
    document.add(Pictures{{name, name}});
    const std::string page = as_html(document);
    EXPECT_THAT(page, HasSubstr("&#60;u&#62;&#34;"));
    EXPECT_THAT(page, Not(HasSubstr("<u>")));
}

} // namespace
} // namespace podlift::harness
