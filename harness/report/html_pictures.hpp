#pragma once

#include <string>
#include <vector>

#include "harness/engines/space.hpp"

namespace podlift::harness::html {

// A declared frame as two runs have left it.
struct FramePair {
    std::string name;
    Address address = 0;
    FrameShape shape;
    Bytes expected, actual; // shape.size() bytes each
};

// The case's first few frames, without their bytes.
std::vector<FramePair> frames_of(const Case& start);

// Where the frame is not mapped, it is black.
Bytes read_frame(const FramePair& frame, const Space& memory);

struct FramePictures {
    std::string expected, actual, difference; // PNGs in data URLs
    std::string summary;                      // how many pixels differ, and where
};

// Pixels are compared by their bits, the unused one of RGB555 included. An 8-bit frame is drawn in greys.
FramePictures draw(const FramePair& frame);

} // namespace podlift::harness::html
