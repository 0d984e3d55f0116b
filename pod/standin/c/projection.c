// Sets up the constants and tables that take camera space to the screen.
#include "world.h"

extern Fixed near_plane_operand, near_over_focal[2];
extern u32 packed_centre, packed_size;
extern u32 recip_x_table[FLOAT_RECIPROCAL_COUNT], recip_y_table[FLOAT_RECIPROCAL_COUNT];

enum { RACE_NEAR_PLANE = 0x14e20, RACE_FOCAL = 0xd8f0, FULL_SCREEN_KIND = 7 };

static struct {
    int width, height;
    Fixed near_plane;
} view;

ROUTINE void clear_projection(void) {
    view.width = view.height = view.near_plane = 0;
    focal_x = focal_y = 0;
}

#ifdef VARIANT
// The size comes from globals that the notes do not mention, and that only the start-up sets.
static int display_width, display_height;

ROUTINE void open_display(int width, int height) {
    display_width = width;
    display_height = height;
}
#endif

ROUTINE void set_view_size(int width, int height) {
#ifdef VARIANT
    width = display_width;
    height = display_height;
#endif
    view.width = width;
    view.height = height;
}

ROUTINE void set_near_plane(Fixed distance) {
    view.near_plane = distance;
    near_plane_operand = distance; // inside project_vertices
}

// The exponent is raised so that a depth's own exponent bits can be subtracted from the entry.
INLINE u32 raised(float value) { return float_bits(value) + 0x49800000; }

ROUTINE void build_projection_tables(void) {
    centre_x = view.width * 0x1p15 + 0x1.8p68;
    centre_y = view.height * 0x1p15 + 0x1.8p68;
    for (int i = 0; i < FLOAT_RECIPROCAL_COUNT; ++i) {
        const long double mantissa = (1024 + i) * 1024;
        recip_x_table[i] = raised(focal_x / mantissa);
        recip_y_table[i] = raised(focal_y / mantissa);
        recip_z_table[i] = raised(1 / mantissa);
    }
}

INLINE void set_plane_scales(Scales* scales, long double reciprocal) {
    scales->x = focal_x * reciprocal;
    scales->y = focal_y * reciprocal;
}

ROUTINE void set_projection_focal(Fixed focal) {
    focal_y = focal * ((view.height << 16) / 0x1bd37);
    focal_x = focal * ((view.width << 16) / 0x2c859);
    focal_x += focal_x / 5;
    near_over_focal[0] = div16(view.near_plane << 5, focal_x >> 8);
    near_over_focal[1] = div16(view.near_plane << 5, focal_y >> 8);
    near_plane_x32 = view.near_plane << 5;
    packed_centre = view.height / 2 << 16 | view.width / 2;
    packed_size = (view.height << 16) + view.width;
    build_projection_tables();
    set_plane_scales(&plane_scales.cut, (double)(1.0L / cut_plane));
    set_plane_scales(&plane_scales.far, (double)(1.0L / far_plane));
    set_plane_scales(&plane_scales.near, 1.0L / view.near_plane);
}

ROUTINE void setup_race_projection(void) {
    clear_projection();
    const int is_full_screen = screen_kind >= FULL_SCREEN_KIND;
    set_view_size(is_full_screen ? 640 : 320, is_full_screen ? 480 : 200);
    set_near_plane(RACE_NEAR_PLANE);
    set_projection_focal(RACE_FOCAL);
}
