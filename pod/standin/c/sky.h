// What the horizon, the clouds and the sun share.
#pragma once

#include "renderer.h"

// The sky is drawn by directions from the camera, in strips from the left of the view to the right.
typedef struct {
    Vector left, up, forward; // to the middle of the view's left edge, of its top edge, and to its centre
    Fixed x_scale, y_scale;
    int centre_x, centre_y;
} SkyView;

extern int *horizon_block, *cloud_block, cloud_flags;
extern int sun_enabled, sun_x, sun_y;
extern int sun_marker; // whether the sun is ahead, and then the marker's offset in the frame

ROUTINE void open_sky_view(SkyView* view, const Camera* camera);
ROUTINE void sky_strip(const SkyView* view, Vector* corners, int strip, int strips); // clockwise unit directions
ROUTINE void project_direction(const SkyView* view, const Vector* direction, Vertex* vertex);
ROUTINE void clamp_vertices(Vertex* vertices, int count);
ROUTINE void place_sun_marker(int x, int y);
ROUTINE void build_horizon(const Camera* camera);
ROUTINE void draw_horizon(GUESSED_ORDER(const int* block, u8* page));
ROUTINE void draw_cloud_layer(const Camera* camera);
ROUTINE void draw_cloud_spans(const int* block, const u8* page);
ROUTINE void draw_sun_flare(void);
