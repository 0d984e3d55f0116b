#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace podlift::testing {

// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

// A copy with a few seeded changes: bytes and dwords replaced, pieces dropped or repeated, or the end cut off.
std::string corrupt(std::string original, std::uint64_t seed);

// `usual`, or a hundred times that under PODLIFT_LONG=1.
std::uint64_t rounds(std::uint64_t usual);

} // namespace podlift::testing
