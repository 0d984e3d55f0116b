// The tables that the kernels read.
#include "renderer.h"

extern u8 multiply_table[256][256];
extern u32 shade_table[256][256], whiten_table[64][512], track_colour;
extern struct {
    u8 colours[3 * 256], is_loaded;
} palettes[8];

enum { TRACK_COLOUR_ROW = 10, BLUE_ROW = 0xca, PURE_BLUE = 0x0000ff };

// The palette entries that build_shade_row finds. Where the game keeps them is not documented.
u8 track_colour_entry, blue_entry;

ROUTINE void build_tables(void) {
    for (int row = 1; row < 255; ++row) {
        const float slope = (256.0L / row - 1) / 256;
        for (int column = 0; column < 256; ++column) {
            const float nearness = 1 / (column * slope + 1);
            long double weight = (nearness - 1) * 256 / (row / 256.0L - 1);
            if (weight > 255) weight = 255;
            perspective_table[row][column] = chop(weight);
        }
    }
    for (int i = 0; i < 256; ++i) {
        perspective_table[0][i] = 0;
        perspective_table[255][i] = i;
        for (int j = 0; j < 256; ++j) multiply_table[i][j] = i * j >> 8;
    }
    reciprocals[0] = 0;
    for (int n = 1; n < RECIPROCAL_COUNT; ++n) reciprocals[n] = 0x7fffffff / n;
}

// A scale below 0x80 darkens, and one above moves toward white.
INLINE int scale_channel(int value, int scale) {
    return scale < 0x80 ? value * scale >> 7 : value + ((255 - value) * (scale - 0x80) >> 7);
}

INLINE u32 pixel_twice(int red, int green, int blue, int red_bits, int green_bits, int blue_bits) {
    const u32 pixel =
        (red >> (8 - red_bits) << green_bits | green >> (8 - green_bits)) << blue_bits | blue >> (8 - blue_bits);
    return pixel * 0x10001;
}

// The colour is 0xRRGGBB, and the first of equally near entries wins.
ROUTINE static int nearest_entry(const u8* palette, u32 colour, int first) {
    int nearest = first, least = 0x7fffffff;
    palette += 3 * first;
    for (int i = first; i < 256; ++i, palette += 3) {
        const int red = palette[0] - (u8)(colour >> 16);
        const int green = palette[1] - (u8)(colour >> 8);
        const int blue = palette[2] - (u8)colour;
        const int distance = red * red + green * green + blue * blue;
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

// Entry 0 is transparent, except in slot 0.
ROUTINE int nearest_colour(u32 colour, u8 slot) { return nearest_entry(palettes[slot].colours, colour, slot != 0); }

// The map takes a texture block's own palette to the slot's.
ROUTINE void build_palette_map(const u8* palette, u8 slot) {
    u8* const map = (u8*)ebx_on_entry();
    map[0] = 0;
    for (int i = 1; i < 256; ++i) {
        const u8* const colour = palette + 3 * i;
        map[i] = nearest_colour(colour[0] << 16 | colour[1] << 8 | colour[2], slot);
    }
}

ROUTINE void build_shade_row(const u8* palette, int row, int green_scale, int blue_scale) {
    const int red_scale = ebx_on_entry();
    if (row == TRACK_COLOUR_ROW) track_colour_entry = nearest_entry(palette, track_colour, 0);
    if (row == BLUE_ROW) blue_entry = nearest_entry(palette, PURE_BLUE, 0);
    for (int i = 0; i < 256; ++i, palette += 3) {
        const int red = scale_channel(palette[0], red_scale);
        const int green = scale_channel(palette[1], green_scale);
        const int blue = scale_channel(palette[2], blue_scale);
        shade_table[row][i] =
            pixel_format == 3 ? pixel_twice(red, green, blue, 5, 5, 5) : pixel_twice(red, green, blue, 5, 6, 5);
    }
}

// A column is a colour of three bits a channel. Row 0 is nearly white, and row 31 leaves the colour as it is.
INLINE void build_whiten_rows(int red_bits, int green_bits, int blue_bits) {
    for (int row = 0; row < 32; ++row) {
        const int scale = 0x80 + 4 * (31 - row);
        for (int colour = 0; colour < 512; ++colour) {
            const int red = scale_channel((colour >> 6) << 5, scale);
            const int green = scale_channel((colour >> 3 & 7) << 5, scale);
            const int blue = scale_channel((colour & 7) << 5, scale);
            whiten_table[row][colour] = pixel_twice(red, green, blue, red_bits, green_bits, blue_bits);
        }
    }
}

ROUTINE void build_whiten_a(void) { build_whiten_rows(5, 6, 5); }
ROUTINE void build_whiten_b(void) { build_whiten_rows(5, 5, 6); }
ROUTINE void build_whiten_c(void) { build_whiten_rows(6, 6, 4); }
ROUTINE void build_whiten_d(void) { build_whiten_rows(5, 5, 5); }

ROUTINE void build_whiten_table(void) {
    if (pixel_format == 0) build_whiten_a();
    if (pixel_format == 1) build_whiten_b();
    if (pixel_format == 2) build_whiten_c();
    if (pixel_format == 3) build_whiten_d();
}
