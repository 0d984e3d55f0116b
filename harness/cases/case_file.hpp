#pragma once

#include <filesystem>

#include "harness/cases/case.hpp"

namespace podlift::harness {

inline constexpr u32 case_format = 1;

// A case as JSON. It names its routine and does not hold the entry address: the reader leaves every eip at 0.
void save_case(const std::filesystem::path& path, const Case& saved);

// Throws Error with the file and the position or key.
Case read_case(const std::filesystem::path& path);

} // namespace podlift::harness
