// Sets up the world as the game would after loading a track, and has the port draw one whole frame.
#include "scene.hpp"

#include <algorithm>
#include <array>

#include "records.hpp"
#include "world.hpp"

namespace scene {
namespace {

using podlift::load_all;
using podlift::store;
using podlift::store_all;

constexpr i32 near_plane = 0x14e20;
constexpr u32 pitch = 2 * width, mask_pitch = width / 8;
constexpr u32 cloud_rows = 0xc0, horizon_row = 0xe0; // in the shade table
constexpr u16 world_page = 0, cloud_page = 1, horizon_page = 2;

// Turned 8 degrees to the right of the road, and 12 up.
constexpr Camera camera{{one / 2, one, 3 * one}, {9121, 64898, 0}, {-13493, 1896, 64104}, {63480, -8922, 13626}};

class Renderer {
public:
    explicit Renderer(Game& game) : game_(game) {
        set_up_view();
        set_up_colours();
        set_up_sky();
        set_up_pages();
    }

    std::vector<u16> draw(const World& world) {
        const std::array objects{make_object(world.ground, sorted_by_far_corner),
                                 make_object(world.buildings, sorted_by_centre)};
        store(game_, port::views, View{.camera = camera, .objects = place(objects), .object_count = objects.size()});
        port::draw_frame_views(game_);

        std::vector<u16> pixels(width * height);
        load_all(game_, frame_, pixels);
        return pixels;
    }

private:
    template <class T>
    Address place(const T& value, u32 alignment = 8) {
        const Address address = game_.allocate(sizeof value, alignment);
        store(game_, address, value);
        return address;
    }

    template <class T>
    Address place_all(const std::vector<T>& values) {
        const Address address = game_.allocate(values.size() * sizeof(T));
        store_all(game_, address, values);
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
        run(port::build_sine_table);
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
             {port::horizon_page, horizon_page},
             {port::cloud_page, cloud_page},
             {port::cloud_flags, 1},
             {port::cloud_height, 0x3000000},
             {port::cloud_shift, 13},
             {port::cloud_light_min, 0x6080},
             {port::cloud_light_max, 0x6f80},
             {port::fade_start, 12000},
             {port::fade_slope, 5000},
             {port::cloud_distance_min, 0x7fffffff},
             {port::sun_enabled, 1}});
        store<u8>(game_, port::has_horizon, 1);
        store(game_, port::light_direction, Vector{-38600, 29000, -44300});
    }

    void set_up_pages() {
        PageList list{};
        list.pages[world_page] = place(make_world_page(), sizeof(Page));
        list.pages[cloud_page] = place(make_cloud_page(), sizeof(Page));
        list.pages[horizon_page] = place(make_horizon_page(), sizeof(Page));
        store(game_, port::page_list, place(list));
    }

    // Each material has a quarter of the world's page.
    static Texture texture_of(Material material) {
        const int u = static_cast<int>(material) / 2 * 128, v = static_cast<int>(material) % 2 * 128;
        Texture texture{.page = world_page};
        for (int i = 0; i < 4; ++i) {
            texture.corners[i] = {.v = static_cast<u8>(v + (i >= 2 ? 126 : 2)),
                                  .u = static_cast<u8>(u + (i == 1 || i == 2 ? 126 : 2))};
        }
        return texture;
    }

    // What is higher, or farther down the road, is paler.
    static u8 light_at(const Face& face, Vector corner) {
        return static_cast<u8>(face.brightness - 3 + std::min(corner.z / one, 4) + std::min(corner.x / (8 * one), 14));
    }

    Object make_object(const std::vector<Face>& faces, u16 kind) {
        std::vector<Texture> textures(faces.size());
        std::ranges::transform(faces, textures.begin(), texture_of, &Face::material);
        const Address first_texture = place_all(textures);
        std::vector<Vector> vertices;
        std::vector<u8> lights;
        std::vector<Quad> quads;
        for (const Face& face : faces) {
            const auto first = static_cast<u32>(vertices.size());
            quads.push_back({.normal = face.normal,
                             .corners = {first, first + 1, first + 2, first + 3},
                             .texture = first_texture + static_cast<u32>(quads.size() * sizeof(Texture)),
                             .kind = lit | textured,
                             .visibility = shown});
            for (const Vector& corner : face.corners) {
                vertices.push_back(corner);
                lights.push_back(light_at(face, corner));
            }
        }
        return {.vertex_count = static_cast<u16>(vertices.size()),
                .quad_count = static_cast<u16>(quads.size()),
                .kind = kind,
                .vertices = place_all(vertices),
                .quads = place_all(quads),
                .matrix = {{one, 0, 0}, {0, one, 0}, {0, 0, one}},
                .baked_lights = place_all(lights)};
    }

    Game& game_;
    const Address frame_ = game_.allocate(pitch * height);
};

} // namespace

std::vector<u16> draw_scene(Game& game) { return Renderer(game).draw(make_world()); }

} // namespace scene
