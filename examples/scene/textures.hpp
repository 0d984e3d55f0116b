#pragma once

#include <array>

#include "game.hpp"

namespace scene {

struct Colour {
    u8 red, green, blue;
};

using Palette = std::array<Colour, 256>;
using Page = std::array<u8, 0x10000>; // palette indices, at u * 256 + v; 0 is transparent where a kernel is keyed

// The world's page has one texture in each quarter.
enum class Material { road, sand, brick, panel };

Palette make_palette();
Page make_world_page();
Page make_cloud_page();
Page make_horizon_page(); // 1,024 columns of 64 texels

} // namespace scene
