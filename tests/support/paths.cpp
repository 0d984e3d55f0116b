#include "tests/support/paths.hpp"

#include <cstdlib>
#include <string>
#include <system_error>

namespace podlift::testing {

std::filesystem::path source_dir() { return SOURCE_DIR; }
std::filesystem::path build_dir() { return BUILD_DIR; }

ScratchDir::ScratchDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "podlift-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
    path_ = pattern;
}

ScratchDir::~ScratchDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

} // namespace podlift::testing
