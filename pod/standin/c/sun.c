// The sun's flare, drawn only if a marker put under the world is still there afterwards.
#include "sky.h"

extern int flare_scale, marker_x, marker_y, marker_screen[2];
extern u8 is_32_bit;

enum { MARKER = 0x3412, EDGE_LIGHT = 0x2000 };

ROUTINE void place_sun_marker(int x, int y) {
    flare_scale = screen_width <= 400 ? 25000 : 50000;
    sun_marker = 0;
    if (x >= clip_right - 1 || x <= clip_left + 1 || y >= clip_bottom - 1 || y <= clip_top + 1) return;
    marker_x = x;
    marker_y = y;
    x = marker_screen[0] = map_x[x & (MAP_SIZE - 1)];
    y = marker_screen[1] = map_y[y & (MAP_SIZE - 1)];
    int pixel_size = is_32_bit ? 4 : 1;
    if (is_16_bit) pixel_size = 2;
    sun_marker = (split_screen & 2 ? (y & ~1) * (pitch >> 1) : y * pitch) + pixel_size * x;
    *(u16*)(frame + sun_marker) = MARKER;
}

// A triangle with one corner at the sun and one on the ray.
typedef struct {
    Fixed side_x, side_y, reach;
    int light;
} Wedge;

// Draws the wedge and its mirror image along the ray (a, b), and along the three rays at right angles to it.
ROUTINE static void draw_wedges(const Wedge* wedge, Fixed a, Fixed b, Fixed brightness) {
    for (int copy = 0; copy < 8; ++copy) {
        const int mirrored = copy & 1;
        const Fixed xs[] = {0, wedge->side_x, wedge->reach}, ys[] = {0, mirrored ? wedge->side_y : -wedge->side_y, 0};
        for (int i = 0; i < 3; ++i) {
            vertex_buffer[i].x = marker_x + ((mul16(a, xs[i]) - mul16(b, ys[i])) >> 16);
            vertex_buffer[i].y = marker_y + ((mul16(b, xs[i]) + mul16(a, ys[i])) >> 16);
            vertex_buffer[i].light = mul16(i == 0 ? wedge->light : EDGE_LIGHT, brightness);
        }
        SpanList* list = 0;
        SpanList** const arguments[] = {&list};
        const int count = call_with_ebx(clip_polygon, vertex_buffer, 3, LIT, 0);
        const int flags = mirrored ? LIT : LIT | BACK_FACE;
        if (count > 2 && call_with_stack(fill_polygon_spans, vertex_buffer, count, flags, 1, arguments)) {
            draw_shade_spans(list, 0x80000000);
        }
        if (mirrored) {
            const Fixed turned = -a;
            a = b;
            b = turned;
        }
    }
}

ROUTINE void draw_sun_flare(void) {
    if (!sun_enabled || !sun_marker || *(u16*)(frame + sun_marker) != MARKER) return;
    const Wedge spike = {0, screen_width <= 400 ? 0x20000 : 0x30000, 350 << 16, 0x2c78};
    const Fixed diagonal = sin16(QUARTER_TURN / 2);
    const Wedge disc = {20 * cos16(QUARTER_TURN / 2), 20 * diagonal, 20 << 16, 0x3060};
    const Fixed a = mul16(sin16(QUARTER_TURN), flare_scale), b = mul16(cos16(QUARTER_TURN), flare_scale);
    const Fixed slanted = mul16(mul16(a, diagonal), 20000);
    draw_wedges(&spike, a, b, 0x10000);
    draw_wedges(&spike, slanted, -slanted, 64000);
    draw_wedges(&disc, a, b, 62500);
}
