// Walk the fillers' lists and hand them to the kernels.
#include "sky.h"

INLINE u8* row_start(int row) { return frame + row * pitch; }

INLINE const Triangle* after(const Triangle* triangle) { return (const Triangle*)&triangle->rows[triangle->count]; }

// The kernels add the three steps as one long number, spread over three registers.
#define draw_triangle(kernel, t, page)                                                                              \
    call_kernel(kernel, (t)->u_step << 16 | (u16)((t)->light_step >> 8), (t)->count << 16 | (u32)(t)->v_step >> 16, \
                page, (t)->v_step << 16 | (u32)(t)->u_step >> 16, (t)->rows, row_start((t)->first_row))

extern const struct {
    u32 header[3];
    u8* pages[];
}* page_list;

ROUTINE u8* texture_page_of(int index) { return page_list->pages[index]; }

ROUTINE void draw_span_dispatch(const SpanList* list, u8* page, int allows_perspective) {
    const u32 kind = ebx_on_entry() & 0x63;
    u8* const row = row_start(list->first_row);
    texture_page = page;
    if (kind == (TEXTURED | LIT)) {
        call_kernel(span_textured_60, allows_perspective, 0, 0, list->count, list->spans, row);
    } else if (kind == (TEXTURED | LIT | KEYED)) {
        call_kernel(span_textured_61, allows_perspective, 0, 0, list->count, list->spans, row);
    } else if (kind == TEXTURED) {
        call_kernel(span_empty_40, allows_perspective, 0, 0, list->count, list->spans, row);
    } else if (kind == (TEXTURED | KEYED)) {
        call_kernel(span_empty_41, allows_perspective, 0, 0, list->count, list->spans, row);
    }
}

ROUTINE void draw_gradient_spans(GUESSED_ORDER(const int* fan, const u8* page)) {
    const u32 flags = ebx_on_entry();
    const Triangle* triangle = (const Triangle*)(fan + 1);
    for (int left = *fan; left > 0; --left, triangle = after(triangle)) {
        if (flags & KEYED) {
            draw_triangle(span_gradient_keyed, triangle, page);
        } else {
            draw_triangle(span_gradient, triangle, page);
        }
    }
}

ROUTINE void draw_cloud_spans(const int* block, const u8* page) {
    for (int groups = *block++; groups > 0; --groups) {
        const Triangle* triangle = (const Triangle*)(block + 1);
        for (int left = *block; left > 0; --left, triangle = after(triangle)) draw_triangle(span_cloud, triangle, page);
        block = (const int*)triangle;
    }
    if (sun_marker && sun_enabled) place_sun_marker(sun_x, sun_y);
}

ROUTINE void draw_horizon(GUESSED_ORDER(const int* block, u8* page)) {
    const SpanList* list = (const SpanList*)(block + 1);
    for (int left = *block; left > 0; --left, list = (const SpanList*)&list->spans[list->count]) {
        texture_page = page;
        call_kernel(span_horizon, 0, 0, 0, list->count, list->spans, row_start(list->first_row));
    }
}
