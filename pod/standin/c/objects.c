// Takes an object's vertices into camera space and onto the screen, lights them, and hands on its faces.
#include "world.h"

// The camera's axes in the object's space, and the object's origin in the camera's.
typedef struct {
    Vector left, up, forward, origin;
} View;

extern Vector view_translation;
extern int vertex_lights[], ambient_light, skip_cull;

ROUTINE int sphere_in_view(const Object* object, const Camera* camera) {
    const Vector offset = vector_difference(&object->position, &camera->position);
    for (int side = 0; side < 4; ++side) {
        if (dot16(&offset, &view_normals[side]) > object->radius) return 0;
    }
    return 1;
}

ROUTINE void object_view(const Object* object, const Camera* camera) {
    View* const view = (View*)ebx_on_entry();
    const Vector offset = vector_difference(&object->position, &camera->position);
    for (int axis = 0; axis < 3; ++axis) {
        call_with_ebx(to_local, object->matrix, &camera->left + axis, &view->left + axis, 0);
        (&view->origin.x)[axis] = dot_round(&camera->left + axis, &offset);
    }
    view_translation = view->origin;
}

ROUTINE void transform_object(const Object* object, const View* view) {
    call_kernel(transform_axis, &view->forward, view->origin.z, 0, object->vertex_count, object->vertices, cam_z);
    call_kernel(transform_axis, &view->left, view->origin.x, 0, object->vertex_count, object->vertices, cam_x);
    call_kernel(transform_axis, &view->up, view->origin.y, 0, object->vertex_count, object->vertices, cam_y);
    call_kernel(project_vertices, 0, 0, 0, object->vertex_count, 0, 0);
}

ROUTINE void flat_lights(const Object* object) {
    for (int i = 0; i < object->vertex_count; ++i) vertex_lights[i] = ambient_light + 0x7100;
}

ROUTINE static void baked_lights(const Object* object) {
    for (int i = 0; i < object->vertex_count; ++i) vertex_lights[i] = object->baked_lights[i] << 7;
}

// Returns 0 if the object is culled.
INLINE int place_object(const Object* object, const Camera* camera) {
    if (object->kind != 1 && object->kind != 4 && !skip_cull && !sphere_in_view(object, camera)) return 0;
    View view = {0};
    call_with_ebx(object_view, object, camera, &view, 0);
    transform_object(object, &view);
    return 1;
}

ROUTINE void draw_object_flat(const Object* object, const Camera* camera) {
    if (!place_object(object, camera)) return;
    flat_lights(object);
    call_with_ebx(face_loop_quads, object, vertex_lights, &camera->position, 0);
}

// The stand-in has no light sources.
ROUTINE void draw_object_lit(const Object* object, const Camera* camera) {
    if (!place_object(object, camera)) return;
    baked_lights(object);
    call_with_ebx(face_loop_quads, object, vertex_lights, &camera->position, 0);
}
