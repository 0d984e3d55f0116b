// live_host WINPOD.EXE [-]: plays the game round the stand-in. It sets up a small world on the heap and draws two
// frames with draw_frame_views. With a second argument, it writes the last frame's RGB 565 pixels to standard output.
#include "sky.h"
#include "system.h"
#include "world.h"

// The linker is given the stand-in's addresses for these.
extern Fixed horizon_low, horizon_high, cloud_height, fade_slope;
extern int projected_bottom, cloud_shift, cloud_speed, cloud_light_min, cloud_light_max, fade_start;
extern int horizon_page, cloud_page, ambient_light, sorts_by_distance;
extern u8 has_horizon;
extern Vector light_direction;
extern u32* page_list;
ROUTINE void build_tables(void);
ROUTINE void build_whiten_table(void);
ROUTINE void setup_race_projection(void);

enum { WIDTH = 640, HEIGHT = 480, ONE = 0x10000, NEAR_PLANE = 0x14e20, FULL_SCREEN_KIND = 7 };
enum { PAGE_SIZE = 0x10000, ARENA_SIZE = 0x100000, PAGE_LIST_HEADER = 3 };
enum { WORLD_PAGE, CLOUD_PAGE, HORIZON_PAGE, PAGE_COUNT };

// In whole units. x runs ahead, y to the left and z up.
typedef struct {
    Vector corner, across, up;
    u8 kind, options;
} Panel;

static const Panel track[] = {
    {{-4, 30, 0}, {0, -60, 0}, {40, 0, 0}, TEXTURED | LIT, 0},                  // across the near plane and three sides
    {{36, 300, 0}, {0, -600, 0}, {500, 0, 0}, TEXTURED | LIT, 0},               // across the far plane
    {{12, 18, 0}, {6, -12, 0}, {0, 0, 7}, TEXTURED | LIT, 0},                   // across the left side
    {{14, -3, 0}, {0, -6, 0}, {0, 0, 5}, TEXTURED | LIT, KEYED},                // a fence with holes
    {{120, 10, 0}, {0, -50, 0}, {0, 0, 45}, TEXTURED | LIT, 0},                 // far enough to be drawn as a fan
    {{100, -70, 0}, {0, 25, 0}, {0, 0, 40}, TEXTURED | LIT, KEYED | TWO_SIDED}, // the same, from behind
};

static const Panel car[] = {
    {{8, 3, 0}, {0, -2, 0}, {0, 0, 1}, LIT, 0},
    {{8, 3, 1}, {0, -2, 0}, {2, 0, 1}, FLAT, 0},
};

static void set_control_word(u16 word) { __asm__ volatile("fldcw %0" : : "m"(word)); }

static void set_up_view(void) {
    frame = map_memory(2 * WIDTH * HEIGHT, 8);
    mask = map_memory(MASK_PITCH * (HEIGHT + 2), 4);
    arena = map_memory(ARENA_SIZE, 4);
    pitch = 2 * WIDTH;
    screen_width = WIDTH;
    screen_height = HEIGHT;
    clip_right = WIDTH - 1;
    clip_bottom = projected_bottom = HEIGHT - 1;
    for (int i = 0; i < MAP_SIZE; ++i) map_x[i] = map_y[i] = i;
    is_16_bit = 1;
    screen_kind = FULL_SCREEN_KIND;
    cut_plane = NEAR_PLANE * 0x40;
    far_plane = NEAR_PLANE * 0x140;
    build_tables();
    setup_race_projection();
}

static void set_up_colours(void) {
    u8* const palette = map_memory(3 * 256, 1);
    for (int i = 0; i < 3 * 256; ++i) palette[i] = 0x40 + i / 3 * (1 + i % 3) % 0xc0;
    for (int row = 0; row < 256; ++row) {
        const int scale[] = {0x50 + 2 * (row % 64)};
        call_with_stack(build_shade_row, palette, row, scale[0], scale[0], scale);
    }
    build_whiten_table();

    page_list = map_memory(4 * (PAGE_LIST_HEADER + PAGE_COUNT), 4);
    for (int page = 0; page < PAGE_COUNT; ++page) {
        u8* const texels = map_memory(PAGE_SIZE, PAGE_SIZE);
        for (int i = 0; i < PAGE_SIZE; ++i) texels[i] = ((i >> 8 ^ i) & 0xff) >> 3 << page;
        page_list[PAGE_LIST_HEADER + page] = (u32)texels;
    }
}

static void set_up_sky(void) {
    has_horizon = cloud_flags = sun_enabled = 1;
    horizon_page = HORIZON_PAGE;
    horizon_low = -2500;
    horizon_high = 20000;
    cloud_page = CLOUD_PAGE;
    cloud_height = 0x3000000;
    cloud_shift = 13;
    cloud_speed = 100;
    cloud_light_min = 0x6080;
    cloud_light_max = 0x6f80;
    fade_start = 12000;
    fade_slope = 5000;
    light_direction = (Vector){-38600, 29000, -44300};
}

static Vector in_fixed_point(Vector units) { return (Vector){units.x * ONE, units.y * ONE, units.z * ONE}; }

static void put_corners(Vector* corners, const Panel* panel) {
    const Vector across = in_fixed_point(panel->across), up = in_fixed_point(panel->up);
    corners[0] = in_fixed_point(panel->corner);
    corners[1] = vector_sum(&corners[0], &across);
    corners[2] = vector_sum(&corners[1], &up);
    corners[3] = vector_sum(&corners[0], &up);
}

// Only the normal's direction matters.
static Vector normal_of(const Panel* panel) {
    const Vector a = panel->across, b = panel->up;
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static void make_object(Object* object, const Panel* panels, int count, int kind) {
    Vector* const vertices = map_memory(4 * count * sizeof *vertices, 4);
    Quad* const quads = map_memory(count * sizeof *quads, 4);
    Texture* const texture = map_memory(sizeof *texture, 4);
    *texture = (Texture){WORLD_PAGE, {{0, 0}, {0, 250}, {250, 250}, {250, 0}}};
    for (int i = 0; i < count; ++i) {
        put_corners(&vertices[4 * i], &panels[i]);
        for (int corner = 0; corner < 4; ++corner) quads[i].corners[corner] = 4 * i + corner;
        quads[i].normal = normal_of(&panels[i]);
        quads[i].texture = texture;
        quads[i].colour = 0x5f;
        quads[i].kind = panels[i].kind;
        quads[i].options = panels[i].options;
        quads[i].visibility = SHOWN;
    }
    object->vertex_count = 4 * count;
    object->quad_count = count;
    object->kind = kind;
    object->radius = 1000 * ONE;
    object->vertices = vertices;
    object->quads = quads;
    object->matrix[0].x = object->matrix[1].y = object->matrix[2].z = ONE;
}

static void set_up_world(void) {
    Object* const objects = map_memory(2 * sizeof *objects, 4);
    make_object(&objects[0], track, sizeof track / sizeof *track, 1);
    make_object(&objects[1], car, sizeof car / sizeof *car, 2);
    u8* const lights = map_memory(objects[0].vertex_count, 1);
    for (int i = 0; i < objects[0].vertex_count; ++i) lights[i] = 10 + 7 * i % 30;
    objects[0].baked_lights = lights;
    ambient_light = 0x200;
    sorts_by_distance = 1;
    // Turned 8 degrees to the right, and 12 up.
    views[0].camera = (Camera){{ONE / 2, ONE, 3 * ONE}, {9121, 64898, 0}, {-13493, 1896, 64104}, {63480, -8922, 13626}};
    views[0].objects = objects;
    views[0].object_count = 2;
}

// The game builds its tables at the control word that fninit leaves, and draws with 53-bit precision.
__attribute__((used, regparm(1))) static void run(const u32* stack) {
    const u32 argument_count = stack[0];
    if (argument_count != 2 && argument_count != 3) fail("usage: live_host WINPOD.EXE [-]\n");
    load_image((const char*)stack[2])();
    set_up_view();
    set_up_colours();
    set_up_sky();
    set_up_world();

    set_control_word(0x27f);
    draw_frame_views();
    views[0].camera.position.x += ONE;
    draw_frame_views();
    if (argument_count == 3) write_output(frame, 2 * WIDTH * HEIGHT);
    quit(0);
}

// Linux starts a program with the count of its arguments at esp, and pointers to them after that.
__asm__(".globl start\n start: mov %esp, %eax\n call run");
