// The stand-in's span_cloud, rewritten by hand: it draws the rows of one textured, lit triangle of the cloud layer.
#include "runtime/hand_port.h"

enum { PITCH = 0x6213ac, SHADE_TABLE = 0x634dcc };

// One row of the triangle, as it lies in guest memory. u, v and the light are 16.16, and x1 is exclusive.
typedef struct {
    int32_t x0;
    uint32_t u, v, light;
    int32_t x1;
} Row;

// A place in the texture with its light, or a step between two. It is one 72-bit number, so each part carries into
// the next.
typedef struct {
    uint32_t low;    // u's fraction, and below it the light as 8.8
    uint32_t middle; // v's fraction, and below it u
    uint8_t high;    // v
} Point;

typedef struct {
    podlift_guest* guest;
    uint32_t page;
    Point step, double_step;
} Triangle;

static Point sum(Point a, Point b) {
    const uint64_t low = (uint64_t)a.low + b.low;
    const uint64_t middle = (uint64_t)a.middle + b.middle + (low >> 32);
    return (Point){(uint32_t)low, (uint32_t)middle, (uint8_t)(a.high + b.high + (middle >> 32))};
}

// The original passes v's step through ah, the byte above u. It stays there, and joins the next sum.
static void advance(Point* point, Point step) {
    *point = sum(*point, step);
    point->middle = (point->middle & 0xffff00ff) | step.high << 8;
}

static uint8_t light_at(Point point) { return (uint8_t)(point.low >> 8); }

// The shade table holds each pixel twice.
static uint32_t two_pixels(const Triangle* triangle, Point point, uint8_t light) {
    const uint8_t u = (uint8_t)point.middle, v = point.high;
    const uint8_t texel = podlift_load_u8(triangle->guest, triangle->page | u << 8 | v);
    return podlift_load_u32(triangle->guest, SHADE_TABLE + 4 * (light << 8 | texel));
}

static void draw_row(const Triangle* triangle, Row row, uint32_t row_start) {
    podlift_guest* const guest = triangle->guest;
    const int32_t width = row.x1 - row.x0;
    const uint32_t end = row_start + 2 * row.x1;
    uint32_t out = row_start + 2 * row.x0;
    Point point = {row.u << 16 | (uint16_t)(row.light >> 8), row.v << 16 | row.u >> 16, (uint8_t)(row.v >> 16)};
    if (width <= 0) return;

    // A narrow row is drawn pixel by pixel, and so is a wide one up to a multiple of 8 bytes.
    const int is_narrow = width <= 5;
    for (; is_narrow ? out < end : (out & 6) != 0; out += 2) {
        podlift_store_u16(guest, out, (uint16_t)two_pixels(triangle, point, light_at(point)));
        advance(&point, triangle->step);
    }
    if (is_narrow) return;

    // From there a texel fills two pixels, and the light changes every four. The last three keep the light before.
    uint8_t light = light_at(point);
    for (; out + 8 <= end; out += 8) {
        light = light_at(point);
        podlift_store_u32(guest, out, two_pixels(triangle, point, light));
        advance(&point, triangle->double_step);
        podlift_store_u32(guest, out + 4, two_pixels(triangle, point, light));
        advance(&point, triangle->double_step);
    }
    if (end & 4) {
        podlift_store_u32(guest, out, two_pixels(triangle, point, light));
        advance(&point, triangle->step);
        out += 4;
    }
    if (end & 2) podlift_store_u16(guest, out, (uint16_t)two_pixels(triangle, point, light));
}

// In: eax, ecx and dl = the step; the top half of edx = the row count; ebx = the texture page; esi = the rows;
// edi = the start of the first row in the frame. Out: esi is past the rows.
PODLIFT_HAND_PORT(span_cloud, guest) {
    const uint32_t lowest_fraction_bit = 0x10000;
    const Point step = {guest->eax & ~lowest_fraction_bit, guest->ecx & ~lowest_fraction_bit, (uint8_t)guest->edx};
    const Triangle triangle = {guest, guest->ebx & 0xffff0000, step, sum(step, step)};

    uint32_t row_start = guest->edi;
    for (uint32_t rows = guest->edx >> 16; rows > 0; --rows) {
        Row row;
        memcpy(&row, guest->read(guest, guest->esi, sizeof row), sizeof row);
        draw_row(&triangle, row, row_start);
        guest->esi += sizeof row;
        row_start += podlift_load_u32(guest, PITCH);
    }
}
