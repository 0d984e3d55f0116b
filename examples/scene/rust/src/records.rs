//! The game's records. Where the notes on the game give no offset, the layout is the stand-in's.

use port::Plain;

use crate::world::Vector;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Texture {
    pub page: u16,
    /// v, then u.
    pub corners: [[u8; 2]; 4],
}

// A quad's kind, and its visibility.
pub const LIT: u8 = 0x20;
pub const TEXTURED: u8 = 0x40;
pub const SHOWN: u8 = 1;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Quad {
    pub normal: Vector,
    pub corners: [u32; 4],
    pub unused: [u32; 2],
    pub texture: u32,
    pub colour: u32,
    pub spare: [u32; 2],
    pub kind: u8,
    pub options: u8,
    pub visibility: u8,
    pub rest: [u8; 5],
}

// An object's kind.
pub const SORTED_BY_FAR_CORNER: u16 = 1;
pub const SORTED_BY_CENTRE: u16 = 2;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Object {
    pub vertex_count: u16,
    pub unused: u16,
    pub quad_count: u16,
    pub kind: u16,
    pub radius: i32,
    pub vertices: u32,
    pub triangles: [u32; 2],
    pub quads: u32,
    pub before_matrix: [u32; 9],
    pub matrix: [Vector; 3],
    pub before_position: [u32; 13],
    pub position: Vector,
    pub before_lights: [u32; 10],
    /// A shade row for each vertex.
    pub baked_lights: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct View {
    /// Its position, and its left, up and forward axes.
    pub camera: [Vector; 4],
    /// Of its sides. At zero, they cull nothing.
    pub normals: [Vector; 4],
    pub objects: u32,
    pub object_count: u32,
}

// They are nothing but integers, without padding.
unsafe impl Plain for Texture {}
unsafe impl Plain for Quad {}
unsafe impl Plain for Object {}
unsafe impl Plain for View {}
