#include "sky.h"

extern int projected_top, projected_bottom;

INLINE Fixed slope(const SkyView* view, const Vector* direction, const Vector* axis) {
    return div16(dot16(direction, axis), dot16(direction, &view->forward));
}

ROUTINE void open_sky_view(SkyView* view, const Camera* camera) {
    view->left = camera->left;
    view->up = camera->up;
    view->forward = camera->forward;
    vector_scale(&view->left, div16(screen_width * 0x85dc, focal_x));
    vector_scale(&view->up, div16(screen_height * 0x85dc, focal_y));
    Vector corner = vector_sum(&view->forward, &view->left);
    corner = vector_difference(&corner, &view->up);
    vector_normalize(&corner);
    view->x_scale = div16((clip_right - clip_left) << 15, slope(view, &corner, &view->left));
    view->y_scale = -div16((projected_bottom - projected_top) << 15, slope(view, &corner, &view->up));
    view->centre_x = (clip_left + clip_right) / 2;
    view->centre_y = (projected_top + projected_bottom) / 2;
}

ROUTINE void sky_strip(const SkyView* view, Vector* corners, int strip, int strips) {
    for (int i = 0; i < 4; ++i) {
        const int edge = strip + (i == 1 || i == 2);
        Vector middle = view->left;
        vector_scale(&middle, 0x10000 - 0x20000 * edge / strips);
        middle = vector_sum(&middle, &view->forward);
        corners[i] = i < 2 ? vector_sum(&middle, &view->up) : vector_difference(&middle, &view->up);
        vector_normalize(&corners[i]);
    }
}

ROUTINE void project_direction(const SkyView* view, const Vector* direction, Vertex* vertex) {
    vertex->x = view->centre_x - (mul16(slope(view, direction, &view->left), view->x_scale) >> 16);
    vertex->y = view->centre_y - (mul16(slope(view, direction, &view->up), view->y_scale) >> 16);
}
