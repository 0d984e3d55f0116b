// The game's records. Where the notes on the game give no offset, the layout is the stand-in's.
#pragma once

#include "world.hpp"

namespace scene {

struct Camera {
    Vector position, left, up, forward;
};

struct Texture {
    u16 page;
    struct {
        u8 v, u;
    } corners[4];
};

inline constexpr u8 lit = 0x20, textured = 0x40; // a quad's kind
inline constexpr u8 shown = 1;                   // its visibility

struct Quad {
    Vector normal;
    u32 corners[4], unused[2];
    Address texture;
    u32 colour, spare[2];
    u8 kind, options, visibility, rest[5];
};

inline constexpr u16 sorted_by_far_corner = 1, sorted_by_centre = 2; // an object's kind

struct Object {
    u16 vertex_count, unused, quad_count, kind;
    i32 radius;
    Address vertices, triangles[2], quads;
    u8 before_matrix[0x24];
    Vector matrix[3];
    u8 before_position[0x34];
    Vector position;
    u8 before_lights[0x28];
    Address baked_lights; // a shade row for each vertex
};

struct View {
    Camera camera;
    Vector normals[4]; // of its sides; at zero, they cull nothing
    Address objects;
    u32 object_count;
};

struct PageList {
    u32 header[3];
    Address pages[3];
};

} // namespace scene
