// The panorama, on a band of elevations round the camera.
#include "sky.h"

extern Fixed horizon_low, horizon_high;
extern const double pi, two_pi, inverse_pi;

enum { STRIPS = 8, MOST_CORNERS = 12, FULL_TURN = 0x20000, HALF_TURN = 0x10000 };

ROUTINE int fill_horizon_spans(Vertex* vertices, int count);

ROUTINE void horizon_clip_edge(const Vector* below, const Vector* above, Vector* crossing) {
    const Fixed plane = ebx_on_entry();
    Vector ends[] = {*below, *above};
    for (int i = 0; i < 5; ++i) {
        *crossing = vector_sum(&ends[0], &ends[1]);
        vector_normalize(crossing);
        ends[crossing->z > plane] = *crossing;
    }
    crossing->z = plane;
}

INLINE int clip_to_elevation(const Vector* from, int count, Vector* to, Fixed plane, int keep_above) {
    Vector* next = to;
    for (const Vector *current = from, *previous = from + count - 1; current < from + count; previous = current++) {
        const int above = current->z >= plane;
        if (above != (previous->z >= plane)) {
            call_with_ebx(horizon_clip_edge, above ? previous : current, above ? current : previous, plane, next++);
        }
        if (above == keep_above) *next++ = *current;
    }
    return next - to;
}

// The panorama's column, in 128ths.
INLINE int column_of(const Vector* direction) {
    Vector level = {direction->x, direction->y, 0};
    vector_normalize(&level);
    float angle;
    if (level.y < -0x7fff || level.y > 0x7fff) {
        angle = call_x87(acos_x87, level.x / 65536.0L);
        if (level.y < 0) angle = two_pi - angle;
    } else {
        angle = call_x87(asin_x87, level.y / 65536.0L);
        angle = level.x >= 0 ? angle + two_pi : pi - angle;
    }
    return (((chop((angle + pi) * FULL_TURN * inverse_pi) + FULL_TURN) >> 1) + 0x200) & (FULL_TURN - 1);
}

INLINE int is_late(const Vertex* vertex) { return vertex->u >= HALF_TURN; }

INLINE int chopped_between(int from, int to, float along) { return from + chop((to - from) * along); }

// Fills the part of the polygon that lies before the panorama's seam, or after it.
INLINE int fill_part(const Vertex* from, int count, int late) {
    Vertex part[MOST_CORNERS + 2], *next = part;
    for (const Vertex *current = from, *previous = from + count - 1; current < from + count; previous = current++) {
        if (is_late(current) != is_late(previous)) {
            const Vertex *a = is_late(current) ? current : previous, *b = is_late(current) ? previous : current;
            const float along = (long double)(FULL_TURN - a->u) / (b->u + FULL_TURN - a->u);
            *next = *a;
            next->x = chopped_between(a->x, b->x, along);
            next->y = chopped_between(a->y, b->y, along);
            next->v = chopped_between(a->v, b->v, along);
            next++->u = late ? FULL_TURN - 1 : 0;
        }
        if (is_late(current) == late) *next++ = *current;
    }
    return fill_horizon_spans(part, next - part);
}

ROUTINE void build_horizon(const Camera* camera) {
    horizon_block = (int*)arena;
    arena += sizeof *horizon_block;
    SkyView view;
    open_sky_view(&view, camera);
    int lists = 0;
    for (int strip = 0; strip < STRIPS; ++strip) {
        Vector corners[MOST_CORNERS], above_low[MOST_CORNERS];
        sky_strip(&view, corners, strip, STRIPS);
        int count = clip_to_elevation(corners, 4, above_low, horizon_low, 1);
        count = clip_to_elevation(above_low, count, corners, horizon_high, 0);
        if (count <= 2) continue;

        int first_column = FULL_TURN, last_column = 0;
        for (int i = 0; i < count; ++i) {
            Vertex* const vertex = &vertex_buffer[i];
            project_direction(&view, &corners[i], vertex);
            vertex->u = column_of(&corners[i]);
            vertex->v = (corners[i].z - horizon_low) * 0x1f80 / (horizon_high - horizon_low);
            vertex->light = 0x2000;
            if (vertex->u < first_column) first_column = vertex->u;
            if (vertex->u > last_column) last_column = vertex->u;
        }
        clamp_vertices(vertex_buffer, count);
        if (last_column - first_column <= HALF_TURN) {
            lists += fill_horizon_spans(vertex_buffer, count);
            continue;
        }
        for (int late = 0; late < 2; ++late) lists += fill_part(vertex_buffer, count, late);
    }
    *horizon_block = lists;
    // A detour gives the routine its documented extent.
    __asm__ volatile("jmp 1f\n .pushsection .text.horizon_end, \"ax\"\n 1: jmp 2f\n .popsection\n 2:");
}
