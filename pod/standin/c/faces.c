// Culls an object's quads, cuts them to the near and far planes, and submits what is left.
#include "world.h"

extern int screen_x[], screen_y[], near_count, far_count, sorts_by_distance;
extern u8 face_detail_level;
extern Scales clip_scales;

enum { SORTED_BY_CENTRE = 2 }; // an object's kind

INLINE void cut_at_plane(Vertex* cut, const Vertex* near, const Vertex* far, Fixed plane) {
    const Fixed along = div16(plane - near->depth, far->depth - near->depth);
    cut->x = between(near->x, far->x, along);
    cut->y = between(near->y, far->y, along);
    cut->depth = between(near->depth, far->depth, along);
    cut->u = between(near->u, far->u, along);
    cut->v = between(near->v, far->v, along);
    cut->light = between(near->light, far->light, along);
    cut->screen_x = low_dword(centre_x - cut->x * clip_scales.x);
    cut->screen_y = low_dword(centre_y - cut->y * clip_scales.y);
}

// Writes both halves, and leaves their sizes in near_count and far_count. The caller sets clip_scales.
ROUTINE void clip_z(const Vertex* from, int count, Vertex* far_half, Fixed plane) {
    Vertex* const near_half = (Vertex*)ebx_on_entry();
    near_count = far_count = 0;
    for (const Vertex* previous = from + count - 1; count > 0; --count, previous = from++) {
        const int is_far = from->depth >= plane;
        if (is_far != (previous->depth >= plane)) {
            Vertex* const cut = &near_half[near_count++];
            cut_at_plane(cut, is_far ? previous : from, is_far ? from : previous, plane);
            far_half[far_count++] = *cut;
        }
        *(is_far ? &far_half[far_count++] : &near_half[near_count++]) = *from;
    }
}

// The result is the object's origin as the camera sees it, along the object's axes.
ROUTINE void camera_in_object(const Object* object, const Vector* camera) {
    Vector* const result = (Vector*)ebx_on_entry();
    Vector offset = object->position;
    for (int axis = 0; axis < 3; ++axis) (&offset.x)[axis] -= (&camera->x)[axis];
    call_with_ebx(to_local, object->matrix, &offset, result, 0);
}

INLINE Fixed mean_of(const Fixed* table, const u32* corners) {
    return (table[corners[0]] + table[corners[1]] + table[corners[2]] + table[corners[3]]) >> 2;
}

INLINE Fixed depth_of_centre(const u32* corners) {
    const Fixed depth = mean_of(cam_z, corners);
    if (!sorts_by_distance) return depth;
    const Vector centre = {mean_of(cam_x, corners), mean_of(cam_y, corners), depth};
    return vector_length_x87(&centre);
}

INLINE int runs_anticlockwise(u32 a, u32 b, u32 c) {
    const int b_x = screen_x[b] - screen_x[a], b_y = screen_y[b] - screen_y[a];
    const int c_x = screen_x[c] - screen_x[a], c_y = screen_y[c] - screen_y[a];
    return c_x * b_y - c_y * b_x >= 0;
}

INLINE int shows_front_on_screen(const u32* corners) {
    return runs_anticlockwise(corners[0], corners[1], corners[2]) ||
           runs_anticlockwise(corners[0], corners[2], corners[3]);
}

INLINE int shows_front_in_space(const Object* object, const Quad* quad, const Vector* origin) {
    const Vector sight = vector_sum(&object->vertices[quad->corners[0]], origin);
    return dot_round(&quad->normal, &sight) < 0;
}

// Returns the polygon's colour or page. A texture that has too much detail gives way to one of its texels.
INLINE u32 paint(Vertex* vertices, const Quad* quad, u32* flags) {
    if (!(quad->kind & TEXTURED)) {
        *flags |= quad->kind;
        return quad->colour;
    }
    const Texture* const texture = quad->texture;
    for (int i = 0; i < 4; ++i) {
        vertices[i].u = texture->corners[i].u << 7;
        vertices[i].v = texture->corners[i].v << 7;
    }
    if ((quad->visibility & DETAIL) > face_detail_level) {
        *flags |= LIT;
        return texture_page_of(texture->page)[texture->corners[0].u << 8 | texture->corners[0].v];
    }
    *flags |= quad->kind;
    return texture->page;
}

// Returns how many vertices are left.
INLINE int cut_to_planes(Vertex* vertices, Fixed near_plane) {
    Vertex kept[8], dropped[12];
    const Fixed near[] = {near_plane}, far[] = {far_plane};
    clip_scales = plane_scales.near;
    call_with_stack(clip_z, vertices, 4, dropped, kept, near);
    clip_scales = plane_scales.far;
    call_with_stack(clip_z, kept, far_count, vertices, dropped, far);
    return near_count;
}

// Fields that a quad does not need keep what the stack held.
ROUTINE void face_loop_quads(const Object* object, const int* lights) {
    const Vector* const camera = (const Vector*)ebx_on_entry();
    const Fixed near_plane = near_plane_x32 >> 5;
    Vector origin = {0};
    call_with_ebx(camera_in_object, object, camera, &origin, 0);
    Vertex vertices[MOST_VERTICES];
    const Quad* quad = object->quads;
    for (int left = object->quad_count; left > 0; --left, ++quad) {
        if (!(quad->visibility & SHOWN)) continue;
        Fixed nearest = cam_z[quad->corners[0]], farthest = nearest;
        for (int i = 1; i < 4; ++i) {
            const Fixed depth = cam_z[quad->corners[i]];
            if (depth < nearest) nearest = depth;
            if (depth > farthest) farthest = depth;
        }
        if (nearest > far_plane || farthest <= near_plane) continue;

        const int is_distant = nearest > cut_plane;
        const int is_front = is_distant || nearest <= near_plane ? shows_front_in_space(object, quad, &origin)
                                                                 : shows_front_on_screen(quad->corners);
        if (!is_front && !(quad->options & TWO_SIDED)) continue;

        u32 flags = (quad->options & COPIED_OPTIONS) | (is_front ? 0 : BACK_FACE);
        const u32 colour[] = {paint(vertices, quad, &flags)};
        for (int i = 0; i < 4; ++i) {
            const u32 corner = quad->corners[i];
            vertices[i].screen_x = screen_x[corner];
            vertices[i].screen_y = screen_y[corner];
            if (flags & LIT) vertices[i].light = lights[corner];
            if (is_distant) continue;
            vertices[i].x = cam_x[corner];
            vertices[i].y = cam_y[corner];
            vertices[i].depth = cam_z[corner];
        }
        const Fixed depth = object->kind == SORTED_BY_CENTRE ? depth_of_centre(quad->corners) : farthest;
        const int count = is_distant ? 4 : cut_to_planes(vertices, near_plane);
        if (!is_distant) flags |= PERSPECTIVE;
        if (count > 2) call_with_stack(submit_polygon, vertices, count, depth, flags, colour);
    }
}
