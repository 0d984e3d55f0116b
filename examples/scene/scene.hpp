#pragma once

#include <vector>

#include "game.hpp"

namespace scene {

inline constexpr int width = 640, height = 480;

// Returns the frame's pixels, in RGB 565.
std::vector<u16> draw_scene(Game& game);

} // namespace scene
