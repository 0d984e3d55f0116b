// Sorts polygons into buckets by depth. They are filled from near to far through the mask, and drawn from far to near.
#include "world.h"

extern int uses_near_buckets;

enum { FINE_RANGE = 100 << 16, WHOLE_RANGE = 999 << 16 };

ROUTINE void draw_flat_spans(GUESSED_ORDER(const SpanList* list, u32 colour));

// The game's allocator is not documented. Ours takes from the arena.
ROUTINE void* allocate(int size) {
    u8* const block = arena;
    arena += size;
    return block;
}

// A bucket is a sixteenth of a unit deep within the fine range, and a unit beyond it.
ROUTINE void insert_in_bucket(Face* face, Fixed depth) {
    if (depth > WHOLE_RANGE) return;
    if (depth < 0) depth = 0;
    int bucket = depth <= FINE_RANGE ? depth >> 12 : (FINE_RANGE >> 12) + ((depth - FINE_RANGE) >> 16);
    if (!uses_near_buckets) bucket += BUCKET_COUNT / 2;
    face->next = buckets[bucket];
    buckets[bucket] = face;
}

ROUTINE void submit_polygon(Vertex* vertices, int count, u32 flags, u32 colour) {
    const Fixed depth = ebx_on_entry();
    for (int i = 0; i < count; ++i) {
        vertices[i].x = vertices[i].screen_x;
        vertices[i].y = vertices[i].screen_y;
    }
    count = (u8)call_with_ebx(clip_polygon, vertices, count, flags, 0);
    if (count < 3) return;
    Face* const face = allocate(sizeof *face + count * sizeof *vertices);
    face->colour = colour;
    face->flags = flags;
    face->count = count;
    for (int i = 0; i < count; ++i) face->vertices[i] = vertices[i];
    insert_in_bucket(face, depth);
}

INLINE int is_fan(u32 flags) { return (flags & (TEXTURED | PERSPECTIVE)) == TEXTURED; }

// A face that can be seen through does not mark the mask.
ROUTINE void fill_face(Face* face) {
    const u32 flags = face->flags;
    void** const result[] = {&face->spans};
    const int shows =
        is_fan(flags) ? call_with_stack(fill_fan_spans, face->vertices, face->count, flags, flags & KEYED, result)
                      : call_with_stack(fill_polygon_spans, face->vertices, face->count, flags, flags & KEYED, result);
    if (!shows) face->flags = 0;
}

ROUTINE void draw_face(const Face* face) {
    const u32 flags = face->flags;
    if (is_fan(flags)) {
        const void* const arguments[] = {GUESSED_ORDER(face->spans, texture_page_of(face->colour))};
        call_with_ebx(draw_gradient_spans, arguments[0], arguments[1], flags, 0);
    } else if (flags & TEXTURED) {
        call_with_ebx(draw_span_dispatch, face->spans, texture_page_of(face->colour), flags, 1);
    } else if (flags & LIT) {
        draw_shade_spans(face->spans, face->colour);
    } else {
        draw_flat_spans(GUESSED_ORDER(face->spans, face->colour));
    }
}

ROUTINE void fill_buckets(void) {
    for (int bucket = 0; bucket < BUCKET_COUNT; ++bucket) {
        for (Face* face = buckets[bucket]; face; face = face->next) fill_face(face);
    }
}

ROUTINE void draw_buckets(void) {
    for (int bucket = BUCKET_COUNT - 1; bucket >= 0; --bucket) {
        for (const Face* face = buckets[bucket]; face; face = face->next) {
            if (face->flags) draw_face(face);
        }
    }
}
