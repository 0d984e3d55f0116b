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

// The folder's name begins with the version of GCC.
std::filesystem::path libgcc_dll_for(const std::string& threads) {
    const std::filesystem::path versions = "/usr/lib/gcc/i686-w64-mingw32";
    std::error_code not_installed;
    for (const auto& entry : std::filesystem::directory_iterator(versions, not_installed)) {
        if (entry.path().string().ends_with("-" + threads)) return entry.path() / "libgcc_s_dw2-1.dll";
    }
    return versions / threads / "libgcc_s_dw2-1.dll";
}

} // namespace podlift::testing
