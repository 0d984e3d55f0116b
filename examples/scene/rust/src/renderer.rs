//! One frame in the game's order: fill polygons from near to far through the coverage mask, build the sky against
//! that mask, then draw from far to near. The loop over faces is ours; the rest is the port's.

use std::mem::{size_of, size_of_val};

use port::{globals, routines, Fault, Plain, Process, Registers, Routine};

use crate::textures::{make_cloud_page, make_horizon_page, make_palette, make_world_page};
use crate::world::{Face, Vector, ONE};

pub const WIDTH: u32 = 640;
pub const HEIGHT: u32 = 480;
const PITCH: u32 = 2 * WIDTH;
const PAGE_ALIGNMENT: u32 = 0x10000;

// A polygon's flags.
const PERSPECTIVE: u8 = 4;
const LIT: u8 = 0x20;
const TEXTURED: u8 = 0x40;

// Rows of the shade table.
const CLOUD_ROWS: u32 = 0xc0;
const HORIZON_ROW: u32 = 0xe0;

const NEAR_PLANE: i32 = 0x14e20;
const HAZE: u16 = 0xdf3e;

/// Its position, and its left, up and forward axes: turned 8 degrees to the right of the road, and 12 up.
const CAMERA: [Vector; 4] = [[ONE / 2, ONE, 3 * ONE], [9121, 64898, 0], [-13493, 1896, 64104], [63480, -8922, 13626]];

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Vertex {
    x: i32,
    y: i32,
    u: i32,
    v: i32,
    depth: i32,
    screen_x: i32,
    light: i32,
    screen_y: i32,
}

// It is nothing but integers of one size.
unsafe impl Plain for Vertex {}

type Quad = [Vertex; 4];

fn place<T: Plain>(game: &Process, values: &[T], alignment: u32) -> Result<u32, Fault> {
    let address = game.allocate(size_of_val(values) as u32, alignment)?;
    game.store_all(address, values)?;
    Ok(address)
}

fn set<T: Plain>(game: &Process, globals: &[(u32, T)]) -> Result<(), Fault> {
    globals.iter().try_for_each(|&(address, value)| game.store(address, value))
}

/// For a routine that has no signature.
fn run(game: &Process, routine: Routine) -> Result<(), Fault> {
    game.call(routine, &mut Registers::default(), &[])
}

fn set_up_view(game: &Process, frame: u32) -> Result<(), Fault> {
    set(game, &[
        (globals::frame_ptr, frame),
        (globals::pitch, PITCH),
        (globals::mask_ptr, game.allocate(WIDTH / 8 * (HEIGHT + 2), 8)?),
        (globals::arena_ptr, game.allocate(4 << 20, 8)?),
        (globals::screen_width, WIDTH),
        (globals::screen_height, HEIGHT),
        (globals::clip_right, WIDTH),
        (globals::clip_bottom, HEIGHT),
        (globals::projected_bottom, HEIGHT),
    ])?;
    set(game, &[
        (globals::projected_top, -2),
        (globals::cut_plane, NEAR_PLANE * 0x40),
        (globals::far_plane, NEAR_PLANE * 0x140),
    ])?;
    let identity: Vec<u32> = (0..1024).collect();
    game.store_all(globals::map_x, &identity)?;
    game.store_all(globals::map_y, &identity)?;
    set::<u8>(game, &[(globals::is_16_bit, 1), (globals::screen_kind, 7)])?;
    run(game, routines::build_tables)?;
    run(game, routines::setup_race_projection)
}

fn set_up_colours(game: &Process) -> Result<(), Fault> {
    let palette = place(game, &make_palette(), 8)?;
    let build_row = |row: u32, scale: u32| port::build_shade_row(game, palette, row, scale, scale, scale);
    (0..64).try_for_each(|row| build_row(row, 4 * row))?;
    (0..32).try_for_each(|row| build_row(CLOUD_ROWS + row, 0x80 + 3 * row))?;
    build_row(HORIZON_ROW, 0x80)?;
    run(game, routines::build_whiten_table)
}

fn set_up_sky(game: &Process) -> Result<(), Fault> {
    set::<i32>(game, &[
        (globals::horizon_low, -2500),
        (globals::horizon_high, 20000),
        (globals::cloud_flags, 1),
        (globals::cloud_height, 0x3000000),
        (globals::cloud_shift, 13),
        (globals::cloud_light_min, 0x6080),
        (globals::cloud_light_max, 0x6f80),
        (globals::fade_start, 12000),
        (globals::fade_slope, 5000),
        (globals::cloud_distance_min, i32::MAX),
        (globals::sun_enabled, 1),
    ])?;
    game.store::<Vector>(globals::light_direction, [-38600, 29000, -44300])
}

/// The game's record of an object with these four vertices, which is not turned and is never culled.
fn make_object(game: &Process, corners: u32) -> Result<u32, Fault> {
    let object = game.allocate(0x100, 8)?;
    let (vertex_count, kind, vertices, matrix) = (object, object + 6, object + 0xc, object + 0x40);
    set::<u16>(game, &[(vertex_count, 4), (kind, 1)])?;
    game.store(vertices, corners)?;
    game.store(matrix, [[ONE, 0, 0], [0, ONE, 0], [0, 0, ONE]])?;
    Ok(object)
}

fn faces_camera([a, b, c, d]: &Quad) -> bool {
    (c.x - a.x) * (d.y - b.y) < (c.y - a.y) * (d.x - b.x)
}

pub struct Renderer<'a> {
    game: &'a Process,
    frame: u32,
    camera: u32,
    corners: u32,
    object: u32,
}

impl<'a> Renderer<'a> {
    pub fn new(game: &'a Process) -> Result<Self, Fault> {
        let frame = game.allocate(PITCH * HEIGHT, 8)?;
        set_up_view(game, frame)?;
        set_up_colours(game)?;
        set_up_sky(game)?;
        let corners = game.allocate(size_of::<[Vector; 4]>() as u32, 8)?;
        Ok(Renderer { game, frame, camera: place(game, &CAMERA, 8)?, corners, object: make_object(game, corners)? })
    }

    /// The frame's pixels, in RGB 565.
    pub fn draw(&self, faces: &[Face]) -> Result<Vec<u16>, Fault> {
        let game = self.game;
        let lists = self.fill_world(faces)?;
        port::build_horizon(game, self.camera)?;
        port::draw_cloud_layer(game, self.camera)?;

        let mut pixels = vec![HAZE; (WIDTH * HEIGHT) as usize];
        game.store_all(self.frame, &pixels)?;
        let page_of = |texels: Vec<u8>| place(game, &texels, PAGE_ALIGNMENT);
        port::draw_cloud_spans(game, game.load(globals::cloud_block)?, page_of(make_cloud_page())?)?;
        port::draw_horizon(game, game.load(globals::horizon_block)?, page_of(make_horizon_page())?)?;
        game.store(globals::texture_page, page_of(make_world_page())?)?;
        for &list in lists.iter().rev() {
            let [first_row, count]: [u32; 2] = game.load(list)?;
            port::span_textured_60(game, list + 8, count, self.frame + first_row * PITCH, 1)?;
        }
        port::draw_sun_flare(game)?;

        game.load_all(self.frame, &mut pixels)?;
        Ok(pixels)
    }

    /// None unless the whole face is beyond the near plane.
    fn project(&self, face: &Face) -> Result<Option<Quad>, Fault> {
        let game = self.game;
        game.store(self.corners, face.corners)?;
        port::draw_object_flat(game, self.object, self.camera)?;
        let depths: [i32; 4] = game.load(globals::cam_z)?;
        if depths.iter().any(|&depth| depth < NEAR_PLANE) {
            return Ok(None);
        }
        let (xs, ys): ([i32; 4], [i32; 4]) = (game.load(globals::screen_x)?, game.load(globals::screen_y)?);
        let (u, v) = (face.material as i32 / 2 * 128, face.material as i32 % 2 * 128);
        Ok(Some([0, 1, 2, 3].map(|i| {
            let raised = (face.corners[i][2] / ONE).min(4);
            let faded = (depths[i] / (8 * ONE)).min(14);
            Vertex {
                x: xs[i],
                y: ys[i],
                u: (u + [2, 126, 126, 2][i]) << 7,
                v: (v + [2, 2, 126, 126][i]) << 7,
                depth: depths[i],
                light: (face.brightness - 3 + raised + faded) << 7,
                ..Vertex::default()
            }
        })))
    }

    /// The span lists of the faces that show, the nearest first.
    fn fill_world(&self, faces: &[Face]) -> Result<Vec<u32>, Fault> {
        let game = self.game;
        let mut quads = Vec::new();
        for face in faces {
            if let Some(quad) = self.project(face)?.filter(faces_camera) {
                let is_ground = face.corners[0][2] == 0 && face.corners[2][2] == 0;
                quads.push((is_ground, quad));
            }
        }
        quads.sort_by_key(|&(is_ground, quad)| (is_ground, quad[0].depth + quad[2].depth));

        let polygon = game.allocate(16 * size_of::<Vertex>() as u32, 8)?;
        let list = game.allocate(4, 8)?;
        let mut lists = Vec::new();
        for (_, quad) in quads {
            game.store(polygon, quad)?;
            let count = port::clip_polygon(game, polygon, 4, PERSPECTIVE | LIT | TEXTURED)?;
            let flags = u32::from(LIT | TEXTURED);
            if count >= 3 && port::fill_polygon_spans(game, polygon, count.into(), flags, 0, list)? != 0 {
                lists.push(game.load(list)?);
            }
        }
        Ok(lists)
    }
}
