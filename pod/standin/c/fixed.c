// 16.16 helpers.
#include "renderer.h"

ROUTINE void vector_scale(Vector* vector, Fixed factor) {
    *vector = (Vector){mul16(vector->x, factor), mul16(vector->y, factor), mul16(vector->z, factor)};
}

// Multiplies by the transpose of the matrix.
ROUTINE void to_local(const Vector* matrix, const Vector* vector) {
    Vector* const result = (Vector*)ebx_on_entry();
    *result = (Vector){0, 0, 0};
    for (int row = 0; row < 3; ++row) {
        const Fixed weight = (&vector->x)[row];
        result->x += mul16(matrix[row].x, weight);
        result->y += mul16(matrix[row].y, weight);
        result->z += mul16(matrix[row].z, weight);
    }
}

ROUTINE Fixed fixed_sqrt(u32 value) {
    u32 root = 0;
    for (u32 bit = 1 << 30; bit != 0; bit >>= 2) {
        const u32 trial = root + bit;
        root >>= 1;
        if (value >= trial) {
            value -= trial;
            root += bit;
        }
    }
    return root << 8;
}

ROUTINE int int_min(int a, int b) { return a < b ? a : b; }
