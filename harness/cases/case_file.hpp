#pragma once

#include <filesystem>
#include <string>

#include "harness/cases/case.hpp"

namespace podlift::harness {

inline constexpr u32 case_format = 1;

// The start of the name of a file that belongs to a routine. A plain name in lower case stays as it is. Any other
// gets a hash, so that no two names share a file, even where the file system ignores case.
std::string file_stem_of(const std::string& name);

// A case as JSON. It names its routine and does not hold the entry address: the reader leaves every eip at 0.
std::string case_text(const Case& saved);
void save_case(const std::filesystem::path& path, const Case& saved);

// Throws Error with the file and the position or key.
Case read_case(const std::filesystem::path& path);

} // namespace podlift::harness
