//! Textures made in integers, so that they are the same on every host. A page has palette indices, at u * 256 + v.

/// The world's page has one texture in each quarter.
#[derive(Clone, Copy)]
pub enum Material {
    Road,
    Sand,
    Brick,
    Panel,
}

/// The palette is eight ramps of 32 shades.
enum Ramp {
    Grey,
    Sand,
    Brick,
    Steel,
    Yellow,
    Sky,
    Hill,
    Teal,
}
const SHADES: i32 = 32;

/// The frame is black where nothing is drawn, so the horizon has haze up to where the clouds begin.
const HAZE_HEIGHT: i32 = 43;

fn index_of(ramp: Ramp, shade: i32) -> u8 {
    (ramp as i32 * SHADES + shade.clamp(1, SHADES - 1)) as u8
}

/// From 0 to 255.
fn hash(x: i32, y: i32) -> i32 {
    let bits = (x as u32).wrapping_mul(0x9e3779b1) ^ (y as u32).wrapping_mul(0x85ebca6b);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b3c6d);
    (((bits ^ (bits >> 13)) >> 8) & 255) as i32
}

/// From 0 to 255, smooth over `cell` texels, and repeating after `period`.
fn noise(x: i32, y: i32, cell: i32, period: i32) -> i32 {
    let cells = period / cell;
    let corner = |right: i32, down: i32| hash((x / cell + right) % cells, (y / cell + down) % cells + 1000 * cell);
    let blend = |from: i32, to: i32, at: i32| {
        let along = at % cell;
        from + (to - from) * along * along * (3 * cell - 2 * along) / (cell * cell * cell)
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y)
}

fn rough_noise(x: i32, y: i32, cell: i32, period: i32) -> i32 {
    let octave = |divisor: i32| noise(x, y, cell / divisor, period);
    (4 * octave(1) + 2 * octave(2) + octave(4) + octave(8)) / 8
}

/// x runs across a face and y up it, both from 0 to 127.
fn texel(material: Material, x: i32, y: i32) -> u8 {
    let grain = rough_noise(x, y, 16, 128) / 32;
    let course = y / 16;
    let along = (x + course % 2 * 16) % 128;
    let is_window = (13..54).contains(&(x % 64)) && (57..104).contains(&y);
    match material {
        Material::Road if (6..11).contains(&x) => index_of(Ramp::Grey, 23 + grain),
        Material::Road if x >= 124 && y < 64 => index_of(Ramp::Yellow, 22 + grain),
        Material::Road => index_of(Ramp::Grey, 6 + grain),
        Material::Sand => index_of(Ramp::Sand, 13 + 2 * grain),
        Material::Brick if y % 16 < 2 || along % 32 < 2 => index_of(Ramp::Sand, 18 + grain),
        Material::Brick => index_of(Ramp::Brick, 12 + hash(along / 32, course) / 32 + grain),
        Material::Panel if y < 20 && (x + y) / 16 % 2 != 0 => index_of(Ramp::Yellow, 24 + grain),
        Material::Panel if y < 20 => index_of(Ramp::Grey, 2 + grain),
        Material::Panel if x % 64 < 3 || y >= 124 => index_of(Ramp::Steel, 7),
        Material::Panel if is_window => index_of(Ramp::Teal, 4 + (x % 64 + y) / 6),
        Material::Panel => index_of(Ramp::Steel, 17 + grain),
    }
}

fn make_page(texel_at: impl Fn(i32) -> u8) -> Vec<u8> {
    (0..0x10000).map(texel_at).collect()
}

pub fn make_palette() -> Vec<[u8; 3]> {
    const ENDS: [([i32; 3], [i32; 3]); 8] = [
        ([0, 0, 0], [255, 255, 255]),
        ([70, 40, 20], [245, 205, 140]),
        ([40, 10, 8], [235, 110, 70]),
        ([15, 20, 35], [205, 220, 240]),
        ([60, 40, 0], [255, 215, 40]),
        ([45, 100, 190], [255, 250, 245]),
        ([70, 55, 75], [190, 170, 190]),
        ([0, 25, 40], [110, 230, 235]),
    ];
    let colour = |index: i32| {
        let (dark, bright) = ENDS[(index / SHADES) as usize];
        [0, 1, 2].map(|part| (dark[part] + (bright[part] - dark[part]) * (index % SHADES) / (SHADES - 1)) as u8)
    };
    (0..256).map(colour).collect()
}

pub fn make_world_page() -> Vec<u8> {
    const QUARTERS: [Material; 4] = [Material::Road, Material::Sand, Material::Brick, Material::Panel];
    make_page(|i| {
        let (u, v) = (i / 256, i % 256);
        texel(QUARTERS[(u / 128 * 2 + v / 128) as usize], u % 128, v % 128)
    })
}

pub fn make_cloud_page() -> Vec<u8> {
    make_page(|i| index_of(Ramp::Sky, (rough_noise(i / 256, i % 256, 32, 256) - 115) / 3))
}

/// 1,024 columns of 64 texels, where 0 is transparent.
pub fn make_horizon_page() -> Vec<u8> {
    make_page(|i| {
        let (column, height) = (i / 64, i % 64);
        let grain = noise(column, 4 * height, 4, 1024) / 64;
        if height < rough_noise(column, 0, 32, 1024) / 9 {
            index_of(Ramp::Hill, 5 + grain)
        } else if height < rough_noise(column, 500, 64, 1024) / 4 {
            index_of(Ramp::Hill, 24 - height / 4 + grain)
        } else if height < HAZE_HEIGHT {
            index_of(Ramp::Sky, SHADES - 4)
        } else {
            0
        }
    })
}
