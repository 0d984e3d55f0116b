// One frame in the game's order, for one view. The stand-in has no cars, split screen or overlays.
#include "sky.h"
#include "world.h"

extern Camera chase_camera;
extern int horizon_page, cloud_page;
extern u8 has_horizon;

ROUTINE void copy_view(const ViewRecord* view) {
    chase_camera = view->camera;
    for (int side = 0; side < 4; ++side) view_normals[side] = view->normals[side];
}

INLINE void submit_objects(const ViewRecord* view) {
    for (int bucket = 0; bucket < BUCKET_COUNT; ++bucket) buckets[bucket] = 0;
    for (int i = 0; i < view->object_count; ++i) {
        const Object* const object = &view->objects[i];
        if (object->baked_lights) {
            draw_object_lit(object, &chase_camera);
        } else {
            draw_object_flat(object, &chase_camera);
        }
    }
}

// The mask and the arena are left empty for the next frame.
ROUTINE void draw_frame_views(void) {
    u8* const arena_start = arena;
    copy_view(&views[0]);
    submit_objects(&views[0]);
    fill_buckets();
    if (has_horizon) build_horizon(&chase_camera);
    if (cloud_flags) draw_cloud_layer(&chase_camera);

    call_kernel(clear_uncovered, 0, screen_width / 32, 0, screen_height, mask, frame);
    if (cloud_flags) draw_cloud_spans(cloud_block, texture_page_of(cloud_page));
    if (has_horizon) draw_horizon(GUESSED_ORDER(horizon_block, texture_page_of(horizon_page)));
    draw_buckets();
    if (cloud_flags) draw_sun_flare();
    arena = arena_start;
}
