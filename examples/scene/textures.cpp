// Textures made in integers, so that they are the same on every host.
#include "textures.hpp"

#include <algorithm>

namespace scene {
namespace {

// The palette is eight ramps of 32 shades.
enum class Ramp { grey, sand, brick, steel, yellow, sky, hill, teal };
constexpr int shades = 32;

// The frame is black where nothing is drawn, so the horizon has haze up to where the clouds begin.
constexpr int haze_height = 43;

u8 index_of(Ramp ramp, int shade) {
    return static_cast<u8>(static_cast<int>(ramp) * shades + std::clamp(shade, 1, shades - 1));
}

// From 0 to 255.
int hash(u32 x, u32 y) {
    u32 bits = x * 0x9e3779b1 ^ y * 0x85ebca6b;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6d;
    return static_cast<int>((bits ^ bits >> 13) >> 8 & 255);
}

// From 0 to 255, smooth over `cell` texels, and repeating after `period`.
int noise(int x, int y, int cell, int period) {
    const auto corner = [&](int right, int down) {
        return hash((x / cell + right) % (period / cell), (y / cell + down) % (period / cell) + 1000 * cell);
    };
    const auto blend = [&](int from, int to, int at) {
        const int along = at % cell;
        return from + (to - from) * along * along * (3 * cell - 2 * along) / (cell * cell * cell);
    };
    return blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y);
}

int rough_noise(int x, int y, int cell, int period) {
    return (4 * noise(x, y, cell, period) + 2 * noise(x, y, cell / 2, period) + noise(x, y, cell / 4, period) +
            noise(x, y, cell / 8, period)) /
           8;
}

// x runs across a face and y up it, both from 0 to 127.
u8 texel(Material material, int x, int y) {
    const int grain = rough_noise(x, y, 16, 128) / 32;
    switch (material) {
    case Material::road:
        if (x >= 6 && x < 11) return index_of(Ramp::grey, 23 + grain);
        if (x >= 124 && y < 64) return index_of(Ramp::yellow, 22 + grain);
        return index_of(Ramp::grey, 6 + grain);
    case Material::sand: return index_of(Ramp::sand, 13 + 2 * grain);
    case Material::brick: {
        const int course = y / 16, along = (x + course % 2 * 16) % 128;
        if (y % 16 < 2 || along % 32 < 2) return index_of(Ramp::sand, 18 + grain);
        return index_of(Ramp::brick, 12 + hash(along / 32, course) / 32 + grain);
    }
    case Material::panel:
        if (y < 20) return (x + y) / 16 % 2 != 0 ? index_of(Ramp::yellow, 24 + grain) : index_of(Ramp::grey, 2 + grain);
        if (x % 64 < 3 || y >= 124) return index_of(Ramp::steel, 7);
        if (x % 64 > 12 && x % 64 < 54 && y > 56 && y < 104) return index_of(Ramp::teal, 4 + (x % 64 + y) / 6);
        return index_of(Ramp::steel, 17 + grain);
    }
    return 0;
}

template <class Texel>
Page make_page(Texel texel_at) {
    Page page{};
    for (int i = 0; i < 0x10000; ++i) page[i] = texel_at(i);
    return page;
}

} // namespace

Palette make_palette() {
    constexpr Colour ends[][2] = {{{0, 0, 0}, {255, 255, 255}},    {{70, 40, 20}, {245, 205, 140}},
                                  {{40, 10, 8}, {235, 110, 70}},   {{15, 20, 35}, {205, 220, 240}},
                                  {{60, 40, 0}, {255, 215, 40}},   {{45, 100, 190}, {255, 250, 245}},
                                  {{70, 55, 75}, {190, 170, 190}}, {{0, 25, 40}, {110, 230, 235}}};
    Palette palette{};
    for (int i = 0; i < 256; ++i) {
        const auto& [dark, bright] = ends[i / shades];
        const auto mix = [&](int from, int to) {
            return static_cast<u8>(from + (to - from) * (i % shades) / (shades - 1));
        };
        palette[i] = {mix(dark.red, bright.red), mix(dark.green, bright.green), mix(dark.blue, bright.blue)};
    }
    return palette;
}

Page make_world_page() {
    return make_page([](int i) {
        const int u = i >> 8, v = i & 255;
        return texel(static_cast<Material>(u / 128 * 2 + v / 128), u % 128, v % 128);
    });
}

Page make_cloud_page() {
    return make_page([](int i) { return index_of(Ramp::sky, (rough_noise(i >> 8, i & 255, 32, 256) - 115) / 3); });
}

Page make_horizon_page() {
    return make_page([](int i) {
        const int column = i >> 6, height = i & 63;
        const int near_ridge = rough_noise(column, 0, 32, 1024) / 9, far_ridge = rough_noise(column, 500, 64, 1024) / 4;
        const int grain = noise(column, 4 * height, 4, 1024) / 64;
        if (height < near_ridge) return index_of(Ramp::hill, 5 + grain);
        if (height < far_ridge) return index_of(Ramp::hill, 24 - height / 4 + grain);
        return height < haze_height ? index_of(Ramp::sky, shades - 4) : u8{0};
    });
}

} // namespace scene
