#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace podlift::harness {

// What the compiler's -E makes of a file.
struct Preprocessed {
    std::string text;
    std::filesystem::path root; // the folder that held the port
};

struct PreprocessedLine {
    std::string_view text;
    const std::string* file = nullptr; // relative to the root, even if it lies outside
    int number = 0;
};

// The lines of a preprocessed text that do not come from system headers. It refers to the text.
class PreprocessedLines {
public:
    explicit PreprocessedLines(const Preprocessed& preprocessed);
    PreprocessedLines(const PreprocessedLines&) = delete;
    PreprocessedLines& operator=(const PreprocessedLines&) = delete;

    const std::vector<PreprocessedLine>& lines() const { return lines_; }
    // All that it includes, even those that only define macros.
    const std::set<std::string>& files() const { return files_; }

private:
    std::set<std::string> files_;
    std::vector<PreprocessedLine> lines_;
};

} // namespace podlift::harness
