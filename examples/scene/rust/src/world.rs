//! A road along the x axis, with buildings and arches. z is up.

use crate::textures::Material;

/// In 16.16.
pub const ONE: i32 = 0x10000;
const TILE: i32 = 4 * ONE;

pub type Vector = [i32; 3];

pub struct Face {
    /// Anticlockwise from the front, starting at the texture's lower left.
    pub corners: [Vector; 4],
    pub normal: Vector,
    pub material: Material,
    /// From 0 to 63.
    pub brightness: i32,
}

fn sum(a: Vector, b: Vector) -> Vector {
    [0, 1, 2].map(|axis| a[axis] + b[axis])
}

/// The three vectors are in tiles. The sides are one tile long, and at right angles.
fn make_face(corner: Vector, across: Vector, up: Vector, material: Material, brightness: i32) -> Face {
    let corners = [corner, sum(corner, across), sum(sum(corner, across), up), sum(corner, up)];
    let normal = [(1, 2), (2, 0), (0, 1)].map(|(a, b)| (across[a] * up[b] - across[b] * up[a]) * ONE);
    Face { corners: corners.map(|place| place.map(|tiles| tiles * TILE)), normal, material, brightness }
}

#[derive(Default)]
pub struct World {
    pub ground: Vec<Face>,
    pub buildings: Vec<Face>,
}

impl World {
    /// A cube, whose top and far side never show.
    fn add_block(&mut self, x: i32, y: i32, z: i32, material: Material) {
        let up = [0, 0, 1];
        self.buildings.push(make_face([x, y + 1, z], [0, -1, 0], up, material, 27));
        self.buildings.push(make_face([x, y, z], [1, 0, 0], up, material, 36));
        self.buildings.push(make_face([x + 1, y + 1, z], [-1, 0, 0], up, material, 19));
        self.buildings.push(make_face([x, y, z], [0, 1, 0], [1, 0, 0], material, 12));
    }

    fn add_tower(&mut self, x: i32, y: i32, floors: i32, material: Material) {
        for z in 0..floors {
            self.add_block(x, y, z, material);
        }
    }

    fn add_arch(&mut self, x: i32) {
        self.add_tower(x, 2, 3, Material::Brick);
        self.add_tower(x, -3, 3, Material::Brick);
        for y in -2..2 {
            self.add_block(x, y, 2, Material::Panel);
        }
    }

    /// The road's texture is one lane, so the right lane has it turned round.
    fn add_ground(&mut self, x: i32, y: i32) {
        self.ground.push(match y {
            -1 => make_face([x + 1, y, 0], [0, 1, 0], [-1, 0, 0], Material::Road, 32),
            0 => make_face([x, y + 1, 0], [0, -1, 0], [1, 0, 0], Material::Road, 32),
            _ => make_face([x, y + 1, 0], [0, -1, 0], [1, 0, 0], Material::Sand, 32),
        });
    }
}

pub fn make_world() -> World {
    let mut world = World::default();
    for x in 0..30 {
        for y in -4 - 2 * x..4 + 2 * x {
            world.add_ground(x, y);
        }
    }
    for x in [4, 10, 20] {
        world.add_arch(x);
    }
    world.add_tower(2, 2, 1, Material::Panel);
    world.add_tower(3, 2, 1, Material::Panel);
    world.add_tower(3, 3, 2, Material::Brick);
    world.add_tower(2, -3, 1, Material::Brick);
    world.add_tower(9, -12, 5, Material::Panel);
    world.add_tower(9, -13, 3, Material::Panel);
    world.add_tower(10, 11, 6, Material::Panel);
    world
}
