// One frame in the game's order: fill polygons from near to far through the coverage mask, build the sky against
// that mask, then draw from far to near. The loop over faces is ours; the rest is the port's.
#include "scene.hpp"

#include <algorithm>
#include <map>

#include "world.hpp"

namespace scene {
namespace {

using podlift::load;
using podlift::load_all;
using podlift::store;
using podlift::store_all;

constexpr u8 perspective = 4, lit = 0x20, textured = 0x40; // a polygon's flags
constexpr i32 near_plane = 0x14e20;
constexpr u32 pitch = 2 * width, mask_pitch = width / 8;
constexpr u32 cloud_rows = 0xc0, horizon_row = 0xe0; // in the shade table
constexpr u16 haze = 0xdf3e;

// The game's records.
struct Camera {
    Vector position, left, up, forward;
};

struct Object {
    u16 vertex_count, unused[2], kind;
    i32 radius;
    Address vertices;
    u8 faces[0x30];
    Vector matrix[3];
    u8 spare[0x34];
    Vector position;
    u8 rest[0x5c];
};

struct Vertex {
    i32 x, y, u, v, depth, screen_x, light, screen_y;
};

// Turned 8 degrees to the right of the road, and 12 up.
constexpr Camera camera{{one / 2, one, 3 * one}, {9121, 64898, 0}, {-13493, 1896, 64104}, {63480, -8922, 13626}};

class Renderer {
public:
    explicit Renderer(Game& game) : game_(game) {
        set_up_view();
        set_up_colours();
        set_up_sky();
    }

    std::vector<u16> draw(const std::vector<Face>& faces) {
        const std::vector<Address> lists = fill_world(faces);
        port::build_horizon(game_, camera_);
        port::draw_cloud_layer(game_, camera_);

        std::vector<u16> pixels(width * height, haze);
        store_all(game_, frame_, pixels);
        port::draw_cloud_spans(game_, load<Address>(game_, port::cloud_block), cloud_page_);
        port::draw_horizon(game_, load<Address>(game_, port::horizon_block), horizon_page_);
        store(game_, port::texture_page, world_page_);
        std::for_each(lists.rbegin(), lists.rend(), [this](Address list) { draw_spans(list); });
        port::draw_sun_flare(game_);

        load_all(game_, frame_, pixels);
        return pixels;
    }

private:
    using Quad = std::array<Vertex, 4>;

    template <class T>
    Address place(const T& value, u32 alignment = 8) {
        const Address address = game_.allocate(sizeof value, alignment);
        store(game_, address, value);
        return address;
    }

    // For a routine that has no signature.
    void run(podlift::Routine routine) {
        const podlift::Outcome outcome = game_.call(routine);
        if (!outcome.returned()) throw podlift::Fault(outcome, game_);
    }

    void set(std::initializer_list<std::pair<Address, u32>> globals) {
        for (const auto& [address, value] : globals) store(game_, address, value);
    }

    void set_up_view() {
        set({{port::frame_ptr, frame_},
             {port::pitch, pitch},
             {port::mask_ptr, game_.allocate(mask_pitch * (height + 2))},
             {port::arena_ptr, game_.allocate(4 << 20)},
             {port::screen_width, width},
             {port::screen_height, height},
             {port::clip_right, width},
             {port::clip_bottom, height},
             {port::projected_top, -2},
             {port::projected_bottom, height},
             {port::cut_plane, near_plane * 0x40},
             {port::far_plane, near_plane * 0x140}});
        for (u32 i = 0; i < 1024; ++i) set({{port::map_x + 4 * i, i}, {port::map_y + 4 * i, i}});
        store<u8>(game_, port::is_16_bit, 1);
        store<u8>(game_, port::screen_kind, 7);
        run(port::build_tables);
        run(port::setup_race_projection);
    }

    void set_up_colours() {
        const Address palette = place(make_palette());
        const auto build_row = [&](u32 row, u32 scale) {
            port::build_shade_row(game_, palette, row, scale, scale, scale);
        };
        for (u32 row = 0; row < 64; ++row) build_row(row, 4 * row);
        for (u32 row = 0; row < 32; ++row) build_row(cloud_rows + row, 0x80 + 3 * row);
        build_row(horizon_row, 0x80);
        run(port::build_whiten_table);
    }

    void set_up_sky() {
        set({{port::horizon_low, -2500},
             {port::horizon_high, 20000},
             {port::cloud_flags, 1},
             {port::cloud_height, 0x3000000},
             {port::cloud_shift, 13},
             {port::cloud_light_min, 0x6080},
             {port::cloud_light_max, 0x6f80},
             {port::fade_start, 12000},
             {port::fade_slope, 5000},
             {port::cloud_distance_min, 0x7fffffff},
             {port::sun_enabled, 1}});
        store(game_, port::light_direction, Vector{-38600, 29000, -44300});
    }

    // Returns false unless the whole face is beyond the near plane.
    bool project(const Face& face, Quad& quad) {
        store(game_, corners_, face.corners);
        port::draw_object_flat(game_, object_, camera_);
        const int u = static_cast<int>(face.material) / 2 * 128, v = static_cast<int>(face.material) % 2 * 128;
        for (u32 i = 0; i < 4; ++i) {
            const i32 depth = load<i32>(game_, port::cam_z + 4 * i);
            if (depth < near_plane) return false;
            const int raised = std::min(face.corners[i].z / one, 4), faded = std::min(depth / (8 * one), 14);
            quad[i] = {.x = load<i32>(game_, port::screen_x + 4 * i),
                       .y = load<i32>(game_, port::screen_y + 4 * i),
                       .u = (u + (i == 1 || i == 2 ? 126 : 2)) << 7,
                       .v = (v + (i >= 2 ? 126 : 2)) << 7,
                       .depth = depth,
                       .light = (face.brightness - 3 + raised + faded) << 7};
        }
        return true;
    }

    static bool faces_camera(const Quad& quad) {
        const auto& [a, b, c, d] = quad;
        return (c.x - a.x) * (d.y - b.y) < (c.y - a.y) * (d.x - b.x);
    }

    // The span lists of the faces that show, the nearest first.
    std::vector<Address> fill_world(const std::vector<Face>& faces) {
        std::multimap<i32, Quad> quads; // by depth, with the ground last
        for (const Face& face : faces) {
            Quad quad{};
            if (!project(face, quad) || !faces_camera(quad)) continue;
            const bool is_ground = face.corners[0].z == 0 && face.corners[2].z == 0;
            quads.emplace(quad[0].depth + quad[2].depth + (is_ground ? 1000 * one : 0), quad);
        }

        std::vector<Address> lists;
        for (const auto& [depth, quad] : quads) {
            store(game_, polygon_, quad);
            const u8 count = port::clip_polygon(game_, polygon_, 4, perspective | lit | textured);
            if (count >= 3 && port::fill_polygon_spans(game_, polygon_, count, lit | textured, 0, list_) != 0) {
                lists.push_back(load<Address>(game_, list_));
            }
        }
        return lists;
    }

    void draw_spans(Address list) {
        const auto [first_row, count] = load<std::array<u32, 2>>(game_, list);
        port::span_textured_60(game_, list + 8, count, frame_ + first_row * pitch, 1);
    }

    Game& game_;
    const Address frame_ = game_.allocate(pitch * height);
    const Address world_page_ = place(make_world_page(), sizeof(Page));
    const Address cloud_page_ = place(make_cloud_page(), sizeof(Page));
    const Address horizon_page_ = place(make_horizon_page(), sizeof(Page));
    const Address camera_ = place(camera);
    const Address corners_ = game_.allocate(sizeof(Face::corners));
    // Kind 1 is never culled.
    const Address object_ = place(
        Object{.vertex_count = 4, .kind = 1, .vertices = corners_, .matrix = {{one, 0, 0}, {0, one, 0}, {0, 0, one}}});
    const Address polygon_ = game_.allocate(16 * sizeof(Vertex));
    const Address list_ = game_.allocate(4);
};

} // namespace

std::vector<u16> draw_scene(Game& game) { return Renderer(game).draw(make_world()); }

} // namespace scene
