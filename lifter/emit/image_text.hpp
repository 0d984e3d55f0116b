#pragma once

#include <string>

#include "lifter/image/image.hpp"

namespace podlift::lifter {

// Where a port gets the binary's data: from its image.cpp, or from the player's file when it starts.
enum class ImageSource { embedded, external };

struct ImageOptions {
    u16 control_word = windows_control_word; // at which a Process starts
    ImageSource source = ImageSource::embedded;
    std::string file_name = {}; // that the port looks for; empty means the binary's own
};

// The text of image.cpp, for the port of this name.
std::string image_text(const Image& image, const std::string& port, const ImageOptions& options);

// What such a text was written with, as far as its user's edits leave that to be seen.
struct WrittenImage {
    std::string sha256; // empty if it does not say
    std::optional<u16> control_word;
    ImageSource source = ImageSource::embedded;
    std::string file_name;
};

WrittenImage read_image_text(const std::string& text);

} // namespace podlift::lifter
