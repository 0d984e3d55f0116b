// The stand-in's span_textured_60, rewritten by hand: it draws the rows of one textured, lit polygon, with perspective
// where that shows. Each PODLIFT_CHECK says where the original has the same value, and costs nothing in a port.
#include "runtime/hand_port.h"

enum {
    RECIPROCALS = 0x5db7b8, // 2^31 / n
    TEXTURE_PAGE = 0x5f5408,
    PERSPECTIVE_TABLE = 0x5f5414, // for each ratio of depths, how far along the texture each 256th of a row is
    PITCH = 0x6213ac,
    SHADE_TABLE = 0x634dcc,
};

// One end of a row, as it lies in guest memory. u, v and the light are 8.8.
typedef struct {
    int32_t x;
    uint16_t u, v, light, unused;
    uint32_t depth;
} End;

typedef struct {
    End left, right;
} Span;

typedef struct {
    podlift_guest* guest;
    Span span;
    uint32_t page, reciprocal; // of the width
    uint32_t out, end;
} Row;

// The shade table holds each pixel twice.
static uint32_t two_pixels(const Row* row, uint8_t u, uint8_t v, uint8_t light) {
    const uint8_t texel = podlift_load_u8(row->guest, row->page | u << 8 | v);
    return podlift_load_u32(row->guest, SHADE_TABLE + 4 * (light << 8 | texel));
}

static uint32_t nearer_depth(Span span) {
    return span.left.depth < span.right.depth ? span.left.depth : span.right.depth;
}

// 256 for a row that faces the viewer, and less the more it slants.
static uint32_t depth_ratio(Span span) {
    const uint32_t farther = span.left.depth > span.right.depth ? span.left.depth : span.right.depth;
    return farther == 0 ? 256 : (uint32_t)(256 * (uint64_t)nearer_depth(span) / farther);
}

// The step for each pixel, with 8 more bits of fraction.
static int32_t step_between(const Row* row, uint16_t from, uint16_t to) {
    return (int32_t)((int64_t)(to - from) * 512 * (int32_t)row->reciprocal >> 32);
}

// u has 32 bits of fraction, of which the lowest 16 are the light: so the light carries into u.
typedef struct {
    uint64_t u_and_light, v;
} Point;

static uint32_t pixels_at(const Row* row, Point point) {
    return two_pixels(row, (uint8_t)(point.u_and_light >> 32), (uint8_t)(point.v >> 32),
                      (uint8_t)(point.u_and_light >> 8));
}

static Point sum(Point a, Point b) { return (Point){a.u_and_light + b.u_and_light, a.v + b.v}; }

static void draw_affine(Row row) {
    podlift_guest* const guest = row.guest;
    const End left = row.span.left, right = row.span.right;
    const uint64_t u_step = PODLIFT_CHECK(guest, 0x4d71d2, edx, step_between(&row, left.u, right.u));
    const uint64_t v_step = PODLIFT_CHECK(guest, 0x4d71ec, edx, step_between(&row, left.v, right.v));
    const uint16_t light_step = PODLIFT_CHECK(guest, 0x4d7209, dx, step_between(&row, left.light, right.light) >> 8);
    const Point step = {u_step << 16 | light_step, v_step << 16};
    Point point = {(uint64_t)left.u << 24 | left.light, (uint64_t)left.v << 24};

    // Up to a multiple of 8 bytes each pixel has its own texel. From there a texel fills two.
    for (; row.out < row.end && (row.out & 6) != 0; row.out += 2, point = sum(point, step))
        podlift_store_u16(guest, row.out, (uint16_t)PODLIFT_CHECK(guest, 0x4d7240, ebp, pixels_at(&row, point)));
    for (; row.out + 4 <= row.end; row.out += 4, point = sum(point, sum(step, step)))
        podlift_store_u32(guest, row.out, PODLIFT_CHECK(guest, 0x4d7290, ebp, pixels_at(&row, point)));
    if (row.out < row.end) podlift_store_u16(guest, row.out, (uint16_t)pixels_at(&row, point));
}

// u, v and the light in one integer, under a bit that fixes the exponent. As a double its bytes are then those three.
static int64_t packed(End end) {
    return (int64_t)1 << 60 | (int64_t)(end.light >> 4 & 0xffe) << 48 | (int64_t)end.v << 24 | end.u;
}

static uint64_t bits_of(double sample) {
    uint64_t bits;
    memcpy(&bits, &sample, sizeof bits);
    return bits;
}

// A sample gives the texel, and another may give the light.
static uint32_t pixels_of(const Row* row, double sample, double lit) {
    return two_pixels(row, (uint8_t)bits_of(sample), (uint8_t)(bits_of(sample) >> 24), (uint8_t)(bits_of(lit) >> 44));
}

// The table runs from the deeper end, so the other way round the position counts down.
typedef struct {
    podlift_float80 origin, slope;
    uint32_t table, position, step;
} Curve;

static Curve curve_of(const Row* row, uint32_t ratio) {
    podlift_guest* const guest = row->guest;
    const int is_backward = row->span.left.depth < row->span.right.depth;
    const int64_t from = packed(is_backward ? row->span.right : row->span.left);
    const int64_t to = packed(is_backward ? row->span.left : row->span.right);
    const podlift_float80 distance = podlift_from_i64(guest, to - from), scale = podlift_from_f32(guest, 1.0F / 256);
    const uint32_t step = PODLIFT_CHECK(guest, 0x4d735e, ebx, row->reciprocal >> 15 << 16);

    Curve curve;
    curve.origin = PODLIFT_CHECK_X87(guest, 0x4d7391, st1, podlift_from_i64(guest, from));
    curve.slope = PODLIFT_CHECK_X87(guest, 0x4d7391, st0, podlift_fmul(guest, distance, scale));
    curve.table = PERSPECTIVE_TABLE + 512 * ratio;
    curve.position = PODLIFT_CHECK(guest, 0x4d7391, ecx, is_backward ? 0xffff0000 : 0);
    curve.step = is_backward ? 0 - step : step;
    return curve;
}

// The original has this code twice, and stores the result at `address`.
static double sample_of(podlift_guest* guest, Curve curve, uint32_t address) {
    const podlift_float80 along =
        podlift_from_i16(guest, podlift_load_i16(guest, curve.table + 2 * (curve.position >> 24)));
    const podlift_float80 offset = podlift_fmul(guest, along, curve.slope);
    return podlift_to_f64(guest, PODLIFT_CHECK_X87(guest, address, st0, podlift_fadd(guest, offset, curve.origin)));
}

static void draw_perspective(Row row, uint32_t ratio) {
    podlift_guest* const guest = row.guest;
    Curve curve = curve_of(&row, ratio);
    double sample = sample_of(guest, curve, 0x4d73ab);
    for (; (row.out & 6) != 0; row.out += 2) {
        podlift_store_u16(guest, row.out, (uint16_t)pixels_of(&row, sample, sample));
        curve.position += curve.step;
        sample = sample_of(guest, curve, 0x4d73ab);
    }

    // A sample serves four pixels. The second two take the sum with the next: its exponent is one more, which halves
    // it.
    for (; row.out + 8 <= row.end; row.out += 8) {
        curve.position = PODLIFT_CHECK(guest, 0x4d740d, ecx, curve.position + 4 * curve.step);
        const double next = sample_of(guest, curve, 0x4d7422);
        const podlift_float80 both =
            podlift_fadd(guest, podlift_from_f64(guest, sample), podlift_from_f64(guest, next));
        podlift_store_u32(guest, row.out, pixels_of(&row, sample, sample));
        podlift_store_u32(guest, row.out + 4, pixels_of(&row, podlift_to_f64(guest, both), sample));
        sample = next;
    }
    for (; row.out < row.end; row.out += 2)
        podlift_store_u16(guest, row.out, (uint16_t)pixels_of(&row, sample, sample));
}

static Span span_at(podlift_guest* guest, uint32_t address) {
    Span span;
    memcpy(&span, guest->read(guest, address, sizeof span), sizeof span);
    return span;
}

// In: esi = the spans, ecx = their count, edi = the start of the first row, eax = 0 to draw them all affine.
PODLIFT_HAND_PORT(span_textured_60, guest) {
    enum { FLAT_RATIO = 0xfa, DISTANT = 0x12c00 };
    const uint32_t spans = guest->esi, count = guest->ecx;
    const int slants = guest->eax != 0 && depth_ratio(span_at(guest, spans + count / 2 * sizeof(Span))) < FLAT_RATIO;

    for (uint32_t i = 0; i < count; ++i) {
        const Span span = span_at(guest, spans + i * sizeof span);
        const int32_t width = span.right.x - span.left.x;
        if (width <= 0) continue;
        const uint32_t start = guest->edi + i * podlift_load_u32(guest, PITCH), ratio = depth_ratio(span);
        const Row row = {guest,
                         span,
                         podlift_load_u32(guest, TEXTURE_PAGE) & 0xffff0000,
                         podlift_load_u32(guest, RECIPROCALS + 4 * width),
                         start + 2 * span.left.x,
                         start + 2 * span.right.x};
        const int32_t shortest = nearer_depth(span) > DISTANT ? 42 : 16;
        if (slants && width >= shortest && ratio <= FLAT_RATIO) {
            draw_perspective(row, ratio);
        } else {
            draw_affine(row);
        }
    }
}
