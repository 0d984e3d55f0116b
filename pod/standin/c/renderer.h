// The renderer's records, its shared globals, and the routines that more than one file calls.
#pragma once

#include "watcom.h"

// A polygon's flags.
enum { KEYED = 1, PERSPECTIVE = 4, BACK_FACE = 8, FLAT = 0x10, LIT = 0x20, TEXTURED = 0x40 };

typedef struct {
    Fixed x, y, z;
} Vector;

typedef struct {
    Vector position, left, up, forward;
} Camera;

// u and v are texels, and the light a shade row, each with 7 bits of fraction.
typedef struct {
    int x, y, u, v, depth;
    union {
        int screen_x; // while x and y are still in camera space
        int nearness; // in the clouds
    };
    int light, screen_y;
} Vertex;

typedef struct {
    int x;
    u32 uv;
    int light, depth;
} SpanEnd;

typedef struct {
    SpanEnd left, right;
} Span;

typedef struct {
    int first_row, count;
    Span spans[];
} SpanList;

typedef struct {
    int x0, u, v, light, x1;
} Row;

typedef struct {
    int first_row, count, u_step, v_step, light_step;
    Row rows[];
} Triangle;

enum { QUARTER_TURN = 0x19220 }; // pi / 2 in 16.16
enum { MASK_PITCH = 0x50, MAP_SIZE = 1024, RECIPROCAL_COUNT = 10000, FLOAT_RECIPROCAL_COUNT = 1024 };

extern u8 *frame, *mask, *arena, *texture_page;
extern int pitch, screen_width, screen_height;
extern u8 pixel_format, is_16_bit, screen_kind, split_screen;
extern int clip_left, clip_right, clip_top, clip_bottom;
extern int map_x[MAP_SIZE], map_y[MAP_SIZE], offset_x, offset_y;
extern int reciprocals[RECIPROCAL_COUNT];
extern u16 perspective_table[256][256];
extern u32 recip_z_table[FLOAT_RECIPROCAL_COUNT];
extern Fixed focal_x, focal_y;
extern Vertex vertex_buffer[32];

ROUTINE Fixed dot16(const Vector* a, const Vector* b);
ROUTINE Fixed dot_round(const Vector* a, const Vector* b);
ROUTINE Fixed vector_length_x87(const Vector* vector);
ROUTINE void vector_normalize(Vector* vector);
ROUTINE void vector_scale(Vector* vector, Fixed factor);
ROUTINE void map_vertices(Vertex* vertices, int count);
ROUTINE u8* texture_page_of(int index);
ROUTINE void draw_shade_spans(const SpanList* list, u32 colour);
ROUTINE Fixed sin16(Fixed angle);
ROUTINE Fixed cos16(Fixed angle);

INLINE Vector vector_sum(const Vector* a, const Vector* b) { return (Vector){a->x + b->x, a->y + b->y, a->z + b->z}; }

INLINE Vector vector_difference(const Vector* a, const Vector* b) {
    return (Vector){a->x - b->x, a->y - b->y, a->z - b->z};
}

// change / count, by the table.
INLINE int step_over(int change, int count) { return mul16(change, reciprocals[count] >> 15); }

INLINE int between(int from, int to, Fixed along) { return from + mul16(to - from, along); }

INLINE int pack_uv(int u, int v) { return (u * 2 & 0xffff) | v << 17; }

// Adding a large constant leaves a rounded integer there.
INLINE int low_dword(double sum) {
    const union {
        double sum;
        int low;
    } stored = {sum};
    return stored.low;
}

INLINE int chop(long double value) { return (int)call_x87(fpu_chop, value); }
