#pragma once

#include <filesystem>
#include <memory>

#include "harness/cases/case.hpp"
#include "lifter/image/image.hpp"

// The bytes in which a user's port differs from the binary, on their way to the engine that runs it.
namespace podlift::harness {

// A source file through which a port's library carries its own bytes to every engine that loads it.
std::string own_bytes_source(const std::vector<Patch>& own_bytes);

// The binary's image with the library's own bytes, or null if it has none. Call it inside a worker.
std::unique_ptr<const lifter::Image> own_image_of(const std::filesystem::path& library, const lifter::Image& binary);

} // namespace podlift::harness
