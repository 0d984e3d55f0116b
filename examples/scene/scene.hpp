#pragma once

#include <vector>

#include "game.hpp"

namespace scene {

inline constexpr int width = 640, height = 480;

// Returns the frame's pixels, in RGB 565. Throws podlift::Fault if a routine does not return.
std::vector<u16> draw_scene(Game& game);

} // namespace scene
