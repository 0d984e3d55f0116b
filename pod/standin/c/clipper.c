// Cuts a polygon to the view's rectangle, one side at a time.
#include "renderer.h"

extern Vertex clip_scratch[32];
extern struct {
    const Vertex *previous, *current;
    Vertex* next;
} clip_cursors;

// Each store here rounds to a float in the middle of a formula.
extern volatile struct {
    float along, inside, outside, depth, scaled;
} cut_floats;

// The table has 1 / mantissa with an exponent so high that the value's own can be subtracted from it.
INLINE float table_reciprocal(int value) {
    const u32 bits = float_bits(value);
    return float_from_bits((recip_z_table[bits >> 13 & 0x3ff] - (bits & 0x7f800000)) | (bits & 0x80000000));
}

INLINE int round_to_int(long double value) { return low_dword(value + 0x1.8p52F); }

INLINE int between_in_perspective(int outside, int inside) {
    cut_floats.scaled = outside * cut_floats.outside;
    const long double scaled = (inside * cut_floats.inside - cut_floats.scaled) * cut_floats.along + cut_floats.scaled;
    return round_to_int(scaled * cut_floats.depth);
}

ROUTINE void perspective_cut(Vertex* cut, const Vertex* inside, int inside_at, int outside_at, int plane, int flags) {
    const Vertex* const outside = (const Vertex*)ebx_on_entry();
    (void)flags;
    const Fixed along = div16(plane - outside_at, inside_at - outside_at);
    cut->x = between(outside->x, inside->x, along);
    cut->y = between(outside->y, inside->y, along);

    cut_floats.along = (plane - outside_at) * table_reciprocal(inside_at - outside_at);
    cut_floats.inside = table_reciprocal(inside->depth);
    cut_floats.outside = table_reciprocal(outside->depth);
    const long double depth = 1 / ((cut_floats.inside - cut_floats.outside) * cut_floats.along + cut_floats.outside);
    cut_floats.depth = depth;
    cut->depth = round_to_int(depth);
    cut->u = between_in_perspective(outside->u, inside->u);
    cut->v = between_in_perspective(outside->v, inside->v);
    cut->light = between_in_perspective(outside->light, inside->light);
}

ROUTINE void clamp_vertices(Vertex* vertex, int count) {
    for (; count > 0; --count, ++vertex) {
        vertex->y = clamp(vertex->y, clip_top, clip_bottom);
        vertex->x = clamp(vertex->x, clip_left, clip_right);
    }
}

enum Side { TOP, BOTTOM, LEFT, RIGHT };

INLINE int coordinate(const Vertex* vertex, enum Side side) {
    return side == TOP || side == BOTTOM ? vertex->y : vertex->x;
}

INLINE int is_inside(const Vertex* vertex, enum Side side, int plane) {
    return side == TOP || side == LEFT ? coordinate(vertex, side) >= plane : coordinate(vertex, side) <= plane;
}

// Fields that the flags do not ask for keep what the slot held.
INLINE void add_cut(const Vertex* inside, const Vertex* outside, enum Side side, int plane, u8 flags) {
    Vertex* const cut = clip_cursors.next++;
    if (flags & PERSPECTIVE) {
        const int arguments[] = {coordinate(outside, side), plane, flags};
        call_with_stack(perspective_cut, cut, inside, outside, coordinate(inside, side), arguments);
        return;
    }
    const Fixed along = div16(plane - coordinate(outside, side), coordinate(inside, side) - coordinate(outside, side));
    cut->x = between(outside->x, inside->x, along);
    cut->y = between(outside->y, inside->y, along);
    cut->depth = between(outside->depth, inside->depth, along);
    if (flags & TEXTURED) {
        cut->u = between(outside->u, inside->u, along);
        cut->v = between(outside->v, inside->v, along);
    }
    if (flags & LIT) cut->light = between(outside->light, inside->light, along);
}

INLINE u8 clip_side(const Vertex* from, u8 count, Vertex* to, enum Side side, int plane, u8 flags) {
    clip_cursors.next = to;
    clip_cursors.previous = from + count - 1;
    for (clip_cursors.current = from; clip_cursors.current < from + count; ++clip_cursors.current) {
        const Vertex *previous = clip_cursors.previous, *current = clip_cursors.current;
        const int kept = is_inside(current, side, plane);
        if (kept != is_inside(previous, side, plane)) {
            add_cut(kept ? current : previous, kept ? previous : current, side, plane, flags);
        }
        if (kept) *clip_cursors.next++ = *current;
        clip_cursors.previous = current;
    }
    return clip_cursors.next - to;
}

ROUTINE int clip_polygon(Vertex* vertices, u8 count) {
    const u8 flags = ebx_on_entry();
    count = clip_side(vertices, count, clip_scratch, TOP, clip_top, flags);
    if (count < 2) return 0;
    count = clip_side(clip_scratch, count, vertices, BOTTOM, clip_bottom, flags);
    if (count < 2) return 0;
    count = clip_side(vertices, count, clip_scratch, LEFT, clip_left, flags);
    if (count < 2) return 0;
    count = clip_side(clip_scratch, count, vertices, RIGHT, clip_right, flags);
    if (count < 2) return 0;
    clamp_vertices(vertices, count);
    return count;
}
