// Turns a polygon into a fan of triangles, each with one set of steps across.
#include "renderer.h"

#ifdef RELINKED
enum { NARROWEST_LIT = 13 };
#else
enum { NARROWEST_LIT = 11 };
#endif

ROUTINE void triangle_edge_left(const Vertex* top, const Vertex* bottom, Row* row) {
    const int rows = bottom->y - top->y;
    Row at = {top->x << 16, top->u << 9, top->v << 9, top->light << 9, 0};
    const Row step = {step_over((bottom->x << 16) - at.x0, rows), step_over((bottom->u << 9) - at.u, rows),
                      step_over((bottom->v << 9) - at.v, rows), step_over((bottom->light << 9) - at.light, rows), 0};
    for (const Row* const end = row + rows; row < end; ++row) {
        row->x0 = at.x0 >> 16;
        row->u = at.u;
        row->v = at.v;
        row->light = at.light;
        at = (Row){at.x0 + step.x0, at.u + step.u, at.v + step.v, at.light + step.light, 0};
    }
}

ROUTINE void triangle_edge_right(const Vertex* top, const Vertex* bottom, Row* row) {
    const int rows = bottom->y - top->y;
    const Fixed step = step_over((bottom->x - top->x) << 16, rows);
    Fixed x = top->x << 16;
    for (const Row* const end = row + rows; row < end; ++row, x += step) row->x1 = x >> 16;
}

INLINE int step_across(int top, int bottom, int along, int left, int width) {
    return step_over(mul16(bottom - top, along) + (top << 9) - left, width);
}

// The mask is marked before a triangle that faces away is dropped.
INLINE int fill_triangle(const Vertex* a, const Vertex* b, const Vertex* c, int skip_mask, int narrowest_lit) {
    const Vertex* const corners[] = {a, b, c, a};
    int top = a->y, bottom = a->y;
    for (int i = 1; i < 3; ++i) {
        if (corners[i]->y < top) top = corners[i]->y;
        if (corners[i]->y > bottom) bottom = corners[i]->y;
    }
    const int rows = bottom - top, middle = top + (rows >> 1);
    if (rows <= 0) return 0;

    Triangle* const triangle = (Triangle*)arena;
    const Vertex *right_top = a, *right_bottom = a;
    for (int i = 0; i < 3; ++i) {
        const Vertex *from = corners[i], *to = corners[i + 1];
        if (to->y > from->y) {
            triangle_edge_left(from, to, &triangle->rows[from->y - top]);
        } else if (to->y < from->y) {
            triangle_edge_right(to, from, &triangle->rows[to->y - top]);
            if (to->y <= middle && middle <= from->y) right_top = to, right_bottom = from;
        }
    }
    const u8* const mask_row = mask + top * MASK_PITCH;
    if (!skip_mask && !call_kernel(coverage_mark_spans_at, 0, 0, 0, rows, triangle->rows, mask_row)) return 0;

    const Row* const left = &triangle->rows[rows >> 1];
    const int width = left->x1 - left->x0;
    if (width < 0) return 0;
    const int along = div16(middle - right_top->y, right_bottom->y - right_top->y) << 9;
    triangle->first_row = top;
    triangle->count = rows;
    triangle->u_step = step_across(right_top->u, right_bottom->u, along, left->u, width);
    triangle->v_step = step_across(right_top->v, right_bottom->v, along, left->v, width);
    triangle->light_step =
        width < narrowest_lit ? 0 : step_across(right_top->light, right_bottom->light, along, left->light, width);
    arena = (u8*)&triangle->rows[rows];
    return 1;
}

ROUTINE int fill_triangle_spans(const Vertex* a, const Vertex* b, int skip_mask) {
    const Vertex* const c = (const Vertex*)ebx_on_entry();
    return fill_triangle(a, b, c, skip_mask, NARROWEST_LIT);
}

ROUTINE int fill_cloud_triangle(const Vertex* a, const Vertex* b) {
    const Vertex* const c = (const Vertex*)ebx_on_entry();
    return fill_triangle(a, b, c, 0, 0);
}

// Unrolled for three to eight vertices, behind a jump table.
#define FOR_EACH_TRIANGLE(count, call)            \
    switch (count) {                              \
    case 8: (call); __attribute__((fallthrough)); \
    case 7: (call); __attribute__((fallthrough)); \
    case 6: (call); __attribute__((fallthrough)); \
    case 5: (call); __attribute__((fallthrough)); \
    case 4: (call); __attribute__((fallthrough)); \
    case 3: (call); break;                        \
    default: break;                               \
    }

INLINE int* open_fan(Vertex* vertices, int count) {
    map_vertices(vertices, count);
    int* const fan = (int*)arena;
    arena += sizeof *fan;
    return fan;
}

INLINE int close_fan(int* fan, int kept) {
    if (kept == 0) {
        arena = (u8*)fan;
        return 0;
    }
    *fan = kept;
    return 1;
}

ROUTINE int fill_fan_spans(Vertex* vertices, int count, int skip_mask, int** face) {
    const int swapped = (ebx_on_entry() & BACK_FACE) != 0;
    int* const fan = *face = open_fan(vertices, count);
    const Vertex *second = vertices + 1 + swapped, *third = vertices + 2 - swapped;
    int kept = 0;
    FOR_EACH_TRIANGLE(count, kept += call_with_ebx(fill_triangle_spans, vertices, second++, third++, skip_mask))
    return close_fan(fan, kept);
}

ROUTINE int fill_cloud_spans(int count, Vertex* vertices) {
    int* const fan = open_fan(vertices, count);
    const Vertex *second = vertices + 2, *third = vertices + 1;
    int kept = 0;
    FOR_EACH_TRIANGLE(count, kept += call_with_ebx(fill_cloud_triangle, vertices, second++, third++, 0))
    return close_fan(fan, kept);
}
