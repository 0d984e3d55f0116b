// The clouds: a textured plane, or a dome, above the camera. Slices by distance keep affine spans near to perspective.
#include "sky.h"

extern Fixed cloud_height, fade_slope;
extern int cloud_shift, cloud_scroll, cloud_speed, fade_start, cloud_light_min, cloud_light_max;
extern int cloud_distance_min, cloud_distance_max, sun_box_x, sun_box_y;
extern Vector light_direction;

enum { STRIPS = 7, SLICES = 4, DOME = 0x10, LOWEST_ELEVATION = 12000, HIGHEST_LAYER = 0x9ffffff };

ROUTINE Fixed fixed_sqrt(u32 value);
ROUTINE int int_min(int a, int b);
ROUTINE int fill_cloud_spans(int count, Vertex* vertices);
__attribute__((regparm(1), stdcall)) void cloud_clip_edge(Vector* crossing, Vector a, Vector b);

// Overflows for a distance of 2 or less. The division has a section of its own, to lie at the documented address.
INLINE Fixed nearness_of(int distance) {
    int low = 0, high = 1;
    __asm__ volatile("jmp 1f\n .pushsection .text.cloud_reciprocal, \"ax\"\n 1: idivl %2\n jmp 2f\n .popsection\n 2:"
                     : "+a"(low), "+d"(high)
                     : "r"(distance)
                     : "cc");
    return low;
}

INLINE int clip_to_elevation(const Vector* corners, Vector* to) {
    Vector* next = to;
    for (const Vector *current = corners, *previous = corners + 3; current < corners + 4; previous = current++) {
        const int kept = current->z > LOWEST_ELEVATION;
        if (kept != (previous->z > LOWEST_ELEVATION)) cloud_clip_edge(next++, *current, *previous);
        if (kept) *next++ = *current;
    }
    return next - to;
}

INLINE void place_on_layer(Vertex* vertex, Vector* point, const Camera* camera, Fixed height, Fixed dome_scale) {
    vector_scale(point, div16(0x10000, point->z));
    if (cloud_flags & DOME) {
        vertex->u = mul16(point->x, dome_scale) + 0x4000;
        vertex->v = mul16(point->y, dome_scale) + 0x4000;
    }
    vector_scale(point, height);
    if (!(cloud_flags & DOME)) {
        vertex->u = ((point->x + camera->position.x) >> cloud_shift) + cloud_scroll;
        vertex->v = ((point->y + camera->position.y) >> cloud_shift) + cloud_scroll;
    }
    const int distance = vertex->depth = vector_length_x87(point) >> 15;
    vertex->nearness = nearness_of(distance);
    const int faded = distance * 8 > fade_start ? mul16(distance * 8 - fade_start, fade_slope) : 0;
    vertex->light = clamp(cloud_light_min + faded, cloud_light_min, cloud_light_max);
    if (distance < cloud_distance_min) cloud_distance_min = distance;
    if (distance > cloud_distance_max) cloud_distance_max = distance;
}

// The place on the screen is linear in nearness, and the rest in distance.
ROUTINE static void cut_at_distance(Vertex* cut, const Vertex* from, const Vertex* to, int distance, Fixed nearness) {
    const Fixed on_screen = clamp(div16(nearness - from->nearness, to->nearness - from->nearness), 0, 0x10000);
    const Fixed in_space = div16(distance - from->depth, to->depth - from->depth);
    cut->x = between(from->x, to->x, on_screen);
    cut->y = between(from->y, to->y, on_screen);
    cut->u = between(from->u, to->u, in_space);
    cut->v = between(from->v, to->v, in_space);
    cut->light = between(from->light, to->light, in_space);
    cut->depth = distance;
    cut->nearness = nearness;
}

INLINE void light_by_sun(Vertex* vertex) {
    const int x_margin = sun_box_x - __builtin_abs(vertex->x - sun_x);
    const int y_margin = sun_box_y - __builtin_abs(vertex->y - sun_y);
    if (cloud_flags & DOME) {
        vertex->light = cloud_light_min;
    } else if (x_margin > 0 && y_margin > 0) {
        vertex->light = int_min(vertex->light + int_min(x_margin, y_margin) * 16, cloud_light_max);
    }
}

// Fills the polygon in vertex_buffer from far to near, and returns how many slices showed.
INLINE int fill_slices(int count) {
    Vertex spare[32], piece[32], *polygon = vertex_buffer, *rest = spare;
    const Fixed farthest = div16(0x10000, cloud_distance_max);
    const Fixed step = (div16(0x10000, cloud_distance_min) - farthest) / SLICES;
    int shown = 0;
    for (int slice = 1; slice <= SLICES; ++slice) {
        const Fixed nearness = farthest + slice * step;
        const int distance = div16(0x10000, nearness);
        Vertex *far = piece, *near = rest;
        for (const Vertex *current = polygon, *previous = polygon + count - 1; current < polygon + count;
             previous = current++) {
            int near_ends = (current->depth <= distance) | (previous->depth <= distance) << 1;
            __asm__("" : "+r"(near_ends)); // hides its range, or GCC would use no jump table
            switch (near_ends) {
            case 0: *far++ = *current; break;
            case 1:
                cut_at_distance(far, previous, current, distance, nearness);
                *near++ = *far++;
                *near++ = *current;
                break;
            case 2:
                cut_at_distance(near, previous, current, distance, nearness);
                *far++ = *near++;
                *far++ = *current;
                break;
            case 3: *near++ = *current; break;
            default: break;
            }
        }
        if (far - piece >= 3) {
            for (Vertex* vertex = piece; sun_enabled && vertex < far; ++vertex) light_by_sun(vertex);
            shown += fill_cloud_spans(far - piece, piece);
        }
        count = near - rest;
        Vertex* const emptied = polygon;
        polygon = rest;
        rest = emptied;
    }
    return shown;
}

// An early return leaves the block's count unwritten and the sun as it was.
ROUTINE void draw_cloud_layer(const Camera* camera) {
    cloud_block = (int*)arena;
    arena += sizeof *cloud_block;
    fade_slope = clamp(fade_slope, -7000, 7000);
    const Fixed height = cloud_height - camera->position.z;
    if (height < 0 || height > HIGHEST_LAYER) return;
    cloud_scroll += cloud_speed;
    Fixed dome_scale = 0;
    if (cloud_flags & DOME) {
        const Fixed reach = fixed_sqrt(0x10000 - mul16(LOWEST_ELEVATION, LOWEST_ELEVATION));
        dome_scale = div16(0x4000, div16(reach, LOWEST_ELEVATION));
    }
    SkyView view;
    open_sky_view(&view, camera);
    sun_marker = dot16(&light_direction, &view.forward) < -10000;
    if (sun_marker) {
        project_direction(&view, &light_direction, vertex_buffer);
        sun_x = vertex_buffer->x;
        sun_y = vertex_buffer->y;
    }
    int groups = 0;
    for (int strip = 0; strip < STRIPS; ++strip) {
        Vector corners[4], directions[8];
        sky_strip(&view, corners, strip, STRIPS);
        const int count = clip_to_elevation(corners, directions);
        if (count <= 2) continue;
        for (int i = 0; i < count; ++i) {
            project_direction(&view, &directions[i], &vertex_buffer[i]);
            place_on_layer(&vertex_buffer[i], &directions[i], camera, height, dome_scale);
        }
        clamp_vertices(vertex_buffer, count);
        groups += fill_slices(count);
    }
    *cloud_block = groups;
}
