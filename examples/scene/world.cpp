#include "world.hpp"

namespace scene {
namespace {

constexpr i32 tile = 4 * one;

Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }

// The sides are one tile long, and at right angles.
Face make_face(Vector corner, Vector across, Vector up, Material material, int brightness) {
    const auto product = [](i32 a, i32 b) { return a / tile * (b / tile) * one; };
    const Vector normal{product(across.y, up.z) - product(across.z, up.y),
                        product(across.z, up.x) - product(across.x, up.z),
                        product(across.x, up.y) - product(across.y, up.x)};
    return {{corner, corner + across, corner + across + up, corner + up}, normal, material, brightness};
}

class Builder {
public:
    // A cube at this place on the grid of tiles. Its top and far side never show.
    void add_block(int x, int y, int z, Material material) {
        const Vector low{x * tile, y * tile, z * tile}, up{0, 0, tile};
        world.buildings.push_back(make_face(low + Vector{0, tile, 0}, {0, -tile, 0}, up, material, 27));
        world.buildings.push_back(make_face(low, {tile, 0, 0}, up, material, 36));
        world.buildings.push_back(make_face(low + Vector{tile, tile, 0}, {-tile, 0, 0}, up, material, 19));
        world.buildings.push_back(make_face(low, {0, tile, 0}, {tile, 0, 0}, material, 12));
    }

    void add_tower(int x, int y, int floors, Material material) {
        for (int z = 0; z < floors; ++z) add_block(x, y, z, material);
    }

    void add_arch(int x) {
        add_tower(x, 2, 3, Material::brick);
        add_tower(x, -3, 3, Material::brick);
        for (int y = -2; y < 2; ++y) add_block(x, y, 2, Material::panel);
    }

    // The road's texture is one lane, so the right lane has it turned round.
    void add_ground(int x, int y) {
        if (y == -1) {
            world.ground.push_back(
                make_face({(x + 1) * tile, y * tile, 0}, {0, tile, 0}, {-tile, 0, 0}, Material::road, 32));
        } else {
            world.ground.push_back(make_face({x * tile, (y + 1) * tile, 0}, {0, -tile, 0}, {tile, 0, 0},
                                             y == 0 ? Material::road : Material::sand, 32));
        }
    }

    World world;
};

} // namespace

World make_world() {
    Builder builder;
    for (int x = 0; x < 30; ++x) {
        for (int y = -4 - 2 * x; y < 4 + 2 * x; ++y) builder.add_ground(x, y);
    }
    builder.add_arch(4);
    builder.add_arch(10);
    builder.add_arch(20);
    builder.add_tower(2, 2, 1, Material::panel);
    builder.add_tower(3, 2, 1, Material::panel);
    builder.add_tower(3, 3, 2, Material::brick);
    builder.add_tower(2, -3, 1, Material::brick);
    builder.add_tower(9, -12, 5, Material::panel);
    builder.add_tower(9, -13, 3, Material::panel);
    builder.add_tower(10, 11, 6, Material::panel);
    return std::move(builder.world);
}

} // namespace scene
