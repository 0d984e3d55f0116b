#pragma once

#include "harness/tools/depends/depends.hpp"

namespace podlift::harness {

// A part of a case's memory, in words.
struct Area {
    ByteRange range;
    std::string name;
    std::optional<JunkSource> junk; // what its bytes are until somebody sets them
};

// They are ascending and disjoint.
using Areas = std::vector<Area>;

// The sections, cut at each global of the manifest. The zeros that end a data section count as never set.
Areas image_areas(const Subject& subject);

// The stack and the buffers. `memory` has the case loaded.
Areas case_areas(const Case& start, const Space& memory);

struct AreaMap {
    const Areas& image;
    Areas own;

    const Area* find(Address address) const;
};

} // namespace podlift::harness
