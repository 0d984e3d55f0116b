// The way from a view's objects to the depth buckets. Where the notes give no offset, the layout is our own.
#pragma once

#include "renderer.h"

typedef struct {
    u16 page;
    struct {
        u8 v, u;
    } corners[4];
} Texture;

enum { TWO_SIDED = 4, COPIED_OPTIONS = 3 }; // a quad's options
enum { SHOWN = 1, DETAIL = 0xc0 };          // its visibility

// The corners are indices of vertices, and run anticlockwise from the front.
typedef struct {
    Vector normal;
    u32 corners[4], unused[2];
    const Texture* texture;
    u32 colour, spare[2];
    u8 kind, options, visibility, rest[5];
} Quad;
_Static_assert(__builtin_offsetof(Quad, texture) == 0x24 && sizeof(Quad) == 0x3c, "layout");

typedef struct {
    u16 vertex_count, unused, quad_count, kind;
    Fixed radius;
    const Vector* vertices;
    u32 triangles[2];
    const Quad* quads;
    u8 before_matrix[0x24];
    Vector matrix[3];
    u8 before_position[0x34];
    Vector position;
    u8 before_lights[0x28];
    const u8* baked_lights; // a shade row for each vertex
} Object;
_Static_assert(__builtin_offsetof(Object, matrix) == 0x40 && __builtin_offsetof(Object, position) == 0x98 &&
                   __builtin_offsetof(Object, baked_lights) == 0xcc,
               "layout");

typedef struct {
    Camera camera;
    Vector normals[4]; // of the sides of the view, pointing out
    const Object* objects;
    int object_count;
    u8 unused[0x6c];
} ViewRecord;
_Static_assert(sizeof(ViewRecord) == 0xd4, "layout");

// A clipped polygon in a bucket. Its flags are cleared if none of it shows.
typedef struct Face {
    void* spans;
    struct Face* next;
    u32 colour; // or the index of its page
    u16 flags, count;
    Vertex vertices[];
} Face;

// Pixels for each unit of camera space, on a plane.
typedef struct {
    double x, y;
} Scales;

enum { BUCKET_COUNT = 5000, MOST_VERTICES = 32 };

extern ViewRecord views[2];
extern Vector view_normals[4];
extern Fixed cam_x[], cam_y[], cam_z[];
extern Fixed near_plane_x32, cut_plane, far_plane;
extern double centre_x, centre_y;
extern struct PlaneScales {
    Scales cut, far, near;
} plane_scales;
extern Face* buckets[BUCKET_COUNT];

ROUTINE void draw_object_flat(const Object* object, const Camera* camera);
ROUTINE void draw_object_lit(const Object* object, const Camera* camera);
ROUTINE void fill_buckets(void);
ROUTINE void draw_buckets(void);
ROUTINE void draw_frame_views(void);
