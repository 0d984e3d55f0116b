#pragma once

#include <array>
#include <vector>

#include "textures.hpp"

namespace scene {

inline constexpr i32 one = 0x10000; // in 16.16

// z is up.
struct Vector {
    i32 x, y, z;
};

// Four corners, anticlockwise from the front, starting at the texture's lower left.
struct Face {
    std::array<Vector, 4> corners;
    Vector normal;
    Material material;
    int brightness; // from 0 to 63
};

struct World {
    std::vector<Face> ground, buildings;
};

// A road along the x axis, with buildings and arches.
World make_world();

} // namespace scene
