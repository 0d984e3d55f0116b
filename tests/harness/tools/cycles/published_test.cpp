#include <gtest/gtest.h>

#include <algorithm>
#include <regex>
#include <sstream>

#include "harness/tools/cycles/report.hpp"
#include "support/files.hpp"
#include "tests/harness/tools/cycles/trace.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness::cycles {
namespace {

using enum Processor;

std::vector<std::string> example_names() {
    std::vector<std::string> names;
    for (const auto& file :
         std::filesystem::directory_iterator(testing::source_dir() / "tests/harness/tools/cycles/examples")) {
        names.push_back(file.path().stem());
    }
    std::ranges::sort(names);
    return names;
}

std::string find(const std::string& text, const std::string& pattern) {
    std::smatch match;
    return std::regex_search(text, match, std::regex(pattern)) ? match.str(1) : "";
}

class Example : public ::testing::TestWithParam<std::string> {
protected:
    std::string field(const std::string& name) const { return find(source, "; " + name + ": (.*)"); }

    std::vector<Processor> processors() const {
        std::vector<Processor> named;
        if (field("cpu").find("P54C") != std::string::npos) named.push_back(p54c);
        if (field("cpu").find("P55C") != std::string::npos) named.push_back(p55c);
        return named;
    }

    // For the disputed example, what its source's own rules give.
    u64 expected(Processor processor) const {
        if (field("basis").starts_with("DISPUTED")) return std::stoul(find(field("basis"), "give (\\d+)"));
        const std::string own = find(field("cycles"), processor == p54c ? "P54C (\\d+)" : "P55C (\\d+)");
        return std::stoul(own.empty() ? field("cycles") : own);
    }

    const std::string source =
        read_file(testing::source_dir() / "tests/harness/tools/cycles/examples" / (GetParam() + ".asm"));
    const Trace trace = trace_source(source);
};

TEST_P(Example, TakesItsPublishedCyclesInThePublishedPipes) {
    ASSERT_FALSE(processors().empty());
    for (const Processor processor : processors()) {
        const Profile profile = trained_run(trace, processor);
        SCOPED_TRACE(listing(profile));
        const bool is_loop = field("per") == "iteration";
        ASSERT_EQ(profile.loops.size(), is_loop ? 1 : 0);
        EXPECT_EQ(is_loop ? profile.loops.begin()->second.typical().value() : profile.cycles, expected(processor));

        std::istringstream lines(source.substr(source.find("\ntimed_begin:")));
        std::size_t index = 0;
        for (std::string line; std::getline(lines, line) && line != "timed_end:";) {
            if (line.find(';') == std::string::npos) continue;
            EXPECT_EQ(pipe_text(nth(profile, index++)), find(line, "; .*\\d (V)").empty() ? "U" : "V") << line;
        }
        EXPECT_EQ(index, profile.instructions.size());

        u64 charged = 0;
        for (const auto& [address, instruction] : profile.instructions) charged += instruction.cycles;
        EXPECT_EQ(charged, profile.cycles);
    }
}

INSTANTIATE_TEST_SUITE_P(Published, Example, ::testing::ValuesIn(example_names()),
                         [](const auto& info) { return std::regex_replace(info.param, std::regex("-"), "_"); });

TEST(Published, AllExamplesAreThere) { EXPECT_GE(example_names().size(), 30); }

// The cycles that one more copy of the code adds.
u64 period(const std::string& code, Processor processor) {
    const auto copies = [&](int count) {
        return trained_run(trace_code(fmt::format("%rep {} | {} | %endrep", count, code)), processor).cycles;
    };
    return copies(9) - copies(8);
}

// GMP 6.2.1, mpn/x86/pentium/README, "P54 SHLDL": measured.
TEST(Published, RepeatedDoubleShiftHidesItsPrefixBehindOnePairButNotTwo) {
    const std::string one_pair = "shrd esi, edi, cl | sub eax, eax | sub ebx, ebx";
    const std::string two_pairs = one_pair + " | sub edx, edx | sub ebp, ebp";
    EXPECT_EQ(period(one_pair, p54c), 5);
    EXPECT_EQ(period(two_pairs, p54c), 7);
    EXPECT_EQ(period(two_pairs, p55c), 6);
}

// The Linux FAQ, "What is a BogoMip?": a Pentium rates 0.40 of its clock and a Pentium MMX 2.00. An iteration of
// the delay loop counts as two instructions. On the P54C it never recovers from its first misprediction.
TEST(Published, DelayLoopGivesTheMeasuredBogoMips) {
    const Trace trace = trace_code("dec eax | jns timed_begin", "mov eax, 50");
    EXPECT_DOUBLE_EQ(2.0 / first_run(trace, p54c).loops.begin()->second.typical().value(), 0.40);
    EXPECT_DOUBLE_EQ(2.0 / first_run(trace, p55c).loops.begin()->second.typical().value(), 2.00);
}

} // namespace
} // namespace podlift::harness::cycles
