#pragma once

#include <string>
#include <vector>

#include "harness/engines/space.hpp"
#include "harness/report/document.hpp"

namespace podlift::harness::html {

// A pair holds a declared frame as two runs have left it.
struct FramePair {
    std::string name;
    Address address = 0;
    FrameShape shape;
    Bytes expected, actual; // Each has shape.size() bytes.
};

// Gives the case's first few frames, without their bytes.
std::vector<FramePair> frames_of(const Case& start);

// Where the frame is not mapped, it is black.
Bytes read_frame(const FramePair& frame, const Space& memory);

// Describes the frame for a page, with pictures of both sides and of their difference.
// Pixels are compared by their bits, the unused one of RGB555 included. An 8-bit frame is drawn in greys.
Document draw(const FramePair& frame, const std::string& expected_side, const std::string& actual_side);

} // namespace podlift::harness::html
