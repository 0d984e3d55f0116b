#pragma once

#include <filesystem>

#include "tests/support/paths.hpp"

namespace podlift::testing {

inline std::filesystem::path pod_manifest() { return source_dir() / "routines.toml"; }

inline std::filesystem::path standin(const std::filesystem::path& name = "WINPOD.EXE") {
    return build_dir() / "standin" / name;
}

} // namespace podlift::testing
