// Turns a convex polygon into one span for each row.
#include "renderer.h"

extern int rising_side, falling_side; // the dword of a span at which each kind of edge writes

typedef struct {
    const Vertex *top, *bottom;
    SpanEnd* first;
    int rows;
} Edge;

INLINE SpanEnd* below(SpanEnd* end) { return end + 2; }

ROUTINE void map_vertices(Vertex* vertex, int count) {
    for (; count > 0; --count, ++vertex) {
        vertex->x = map_x[vertex->x & (MAP_SIZE - 1)] + offset_x;
        vertex->y = map_y[vertex->y & (MAP_SIZE - 1)] + offset_y;
        if (split_screen & 2) vertex->y >>= 1;
    }
}

// Leaves in each texture slot how far down the edge the row is in space, as a 16-bit fraction.
// The table runs from the deeper end.
ROUTINE void walk_perspective_edge(SpanEnd* end, int rows, int top_is_deeper) {
    const u16* const weights = perspective_table[ebx_on_entry()];
    const int step = reciprocals[rows] >> 15;
    for (int along = 0; rows > 0; --rows, along += step, end = below(end)) {
        end->uv = (top_is_deeper ? weights[along >> 8] : 255 - weights[255 - (along >> 8)]) << 8;
    }
}

// Maps the vertices and starts a list in the arena. Null if the polygon covers no row.
INLINE SpanList* open_list(Vertex* vertices, int count) {
    map_vertices(vertices, count);
    int top = 2000, bottom = 0;
    for (int i = 0; i < count; ++i) {
        if (vertices[i].y < top) top = vertices[i].y;
        if (vertices[i].y > bottom) bottom = vertices[i].y;
    }
    if (bottom <= top) return 0;
    SpanList* const list = (SpanList*)arena;
    list->first_row = top;
    list->count = bottom - top;
    return list;
}

INLINE Edge edge_at(SpanList* list, const Vertex* vertices, int count, int i) {
    const Vertex *from = &vertices[i], *to = &vertices[i + 1 == count ? 0 : i + 1];
    const int rising = to->y < from->y;
    const Vertex *top = rising ? to : from, *bottom = rising ? from : to;
    int* const span = (int*)&list->spans[top->y - list->first_row];
    return (Edge){top, bottom, (SpanEnd*)(span + (rising ? rising_side : falling_side)), bottom->y - top->y};
}

INLINE void fill_x(SpanList* list, const Vertex* vertices, int count) {
    for (int i = 0; i < count; ++i) {
        const Edge edge = edge_at(list, vertices, count, i);
        const Fixed step = step_over((edge.bottom->x - edge.top->x) << 16, edge.rows);
        Fixed x = edge.top->x << 16;
        SpanEnd* end = edge.first;
        for (int row = 0; row < edge.rows; ++row, x += step, end = below(end)) end->x = x >> 16;
    }
}

INLINE void fill_light(const Edge* edge) {
    const int step = step_over((edge->bottom->light - edge->top->light) << 10, edge->rows);
    int light = edge->top->light << 10;
    SpanEnd* end = edge->first;
    for (int row = 0; row < edge->rows; ++row, light += step, end = below(end)) end->light = light >> 10 << 1;
}

INLINE void fill_straight_texture(const Edge* edge) {
    const int u_step = step_over((edge->bottom->u - edge->top->u) << 10, edge->rows);
    const int v_step = step_over((edge->bottom->v - edge->top->v) << 10, edge->rows);
    const int depth_step = step_over(edge->bottom->depth - edge->top->depth, edge->rows);
    SpanEnd* end = edge->first;
    for (int row = 0; row < edge->rows; ++row, end = below(end)) {
        end->uv = pack_uv(edge->top->u + (u_step * row >> 10), edge->top->v + (v_step * row >> 10));
        end->depth = edge->top->depth + depth_step * row;
    }
}

// Faults if both depths are below 256.
INLINE void fill_texture(const Edge* edge) {
    const Vertex *top = edge->top, *bottom = edge->bottom;
    const int top_is_deeper = top->depth > bottom->depth;
    int ratio = top_is_deeper ? bottom->depth / (top->depth >> 8) : top->depth / (bottom->depth >> 8);
    if (ratio > 0xfe) {
        fill_straight_texture(edge);
        return;
    }
    if (ratio < 1) ratio = 1;
    call_with_ebx(walk_perspective_edge, edge->first, edge->rows, ratio, top_is_deeper);
    SpanEnd* end = edge->first;
    for (int row = 0; row < edge->rows; ++row, end = below(end)) {
        end->depth = top->depth + mul16(bottom->depth - top->depth, end->uv);
    }
    const int start = pack_uv(top->u, top->v), u_change = bottom->u - top->u, v_change = bottom->v - top->v;
    if (v_change == 0) {
        call_kernel(edge_texture_a, start, u_change, v_change, edge->rows, edge->first, 0);
    } else if (u_change == 0) {
        call_kernel(edge_texture_b, start, u_change, v_change, edge->rows, edge->first, 0);
    } else {
        call_kernel(edge_texture_c, start, u_change, v_change, edge->rows, edge->first, 0);
    }
}

INLINE void set_sides(int swapped) {
    rising_side = swapped ? 0 : 4;
    falling_side = swapped ? 4 : 0;
}

// A front face runs anticlockwise on the screen.
ROUTINE int fill_polygon_spans(Vertex* vertices, int count, int skip_mask, SpanList** result) {
    const u32 flags = ebx_on_entry();
    SpanList* const list = open_list(vertices, count);
    if (!list) return 0;
    set_sides(flags & BACK_FACE);
    fill_x(list, vertices, count);
    const u8* const mask_row = mask + list->first_row * MASK_PITCH;
    if (!skip_mask && !call_kernel(coverage_mark_spans, 0, 0, 0, list->count, list->spans, mask_row)) return 0;
    for (int i = 0; i < count; ++i) {
        const Edge edge = edge_at(list, vertices, count, i);
        if (edge.rows == 0) continue;
        if (flags & LIT) fill_light(&edge);
        if (flags & TEXTURED) fill_texture(&edge);
    }
    arena = (u8*)&list->spans[list->count];
    *result = list;
    return 1;
}

// The polygon runs clockwise, and its u has two more bits of fraction. The mask is tested but not marked.
ROUTINE int fill_horizon_spans(Vertex* vertices, int count) {
    SpanList* const list = open_list(vertices, count);
    if (!list) return 0;
    set_sides(1);
    fill_x(list, vertices, count);
    const u8* const mask_row = mask + list->first_row * MASK_PITCH;
    if (!call_kernel(coverage_test_spans, 0, 0, 0, list->count, list->spans, mask_row)) return 0;
    for (int i = 0; i < count; ++i) vertices[i].u >>= 2;
    for (int i = 0; i < count; ++i) {
        const Edge edge = edge_at(list, vertices, count, i);
        fill_straight_texture(&edge);
    }
    arena = (u8*)&list->spans[list->count];
    return 1;
}
