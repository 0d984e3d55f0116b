#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "lifter/image/image.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;

inline std::string output_of(const Command& command) {
    const ProgramResult result = run_program(command);
    EXPECT_EQ(result.status, 0) << result.output;
    return result.output;
}

// A program's output as lines of words.
inline std::vector<std::vector<std::string>> rows_of(const Command& command) {
    std::vector<std::vector<std::string>> rows;
    std::istringstream lines(output_of(command));
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        rows.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
    }
    return rows;
}

inline u32 from_hex(const std::string& text) { return std::stoul(text, nullptr, 16); }

inline bool is_writable(const lifter::Image& image, Address address) {
    return std::ranges::any_of(image.segments, [&](const lifter::Segment& segment) {
        return segment.writable && address >= segment.address && address < segment.end();
    });
}

// Assembles and links a small ELF library with every common kind of relocation.
std::filesystem::path build_library(const ScratchDir& folder, const Command& linker_options = {});

} // namespace podlift::testing
