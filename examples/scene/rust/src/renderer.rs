//! Sets up the world as the game would after loading a track, and has the port draw one whole frame.

use std::mem::{size_of, size_of_val};

use port::{globals, routines, Fault, Plain, Process, Registers, Routine};

use crate::records::{Object, Quad, Texture, View, LIT, SHOWN, SORTED_BY_CENTRE, SORTED_BY_FAR_CORNER, TEXTURED};
use crate::textures::{make_cloud_page, make_horizon_page, make_palette, make_world_page, Material};
use crate::world::{Face, Vector, World, ONE};

pub const WIDTH: u32 = 640;
pub const HEIGHT: u32 = 480;
const PITCH: u32 = 2 * WIDTH;
const PAGE_ALIGNMENT: u32 = 0x10000;

// Places in the list of pages.
const WORLD_PAGE: u16 = 0;
const CLOUD_PAGE: u16 = 1;
const HORIZON_PAGE: u16 = 2;

// Rows of the shade table.
const CLOUD_ROWS: u32 = 0xc0;
const HORIZON_ROW: u32 = 0xe0;

const NEAR_PLANE: i32 = 0x14e20;

/// Turned 8 degrees to the right of the road, and 12 up.
const CAMERA: [Vector; 4] = [[ONE / 2, ONE, 3 * ONE], [9121, 64898, 0], [-13493, 1896, 64104], [63480, -8922, 13626]];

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
    run(game, routines::build_sine_table)?;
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
        (globals::horizon_page, HORIZON_PAGE.into()),
        (globals::cloud_page, CLOUD_PAGE.into()),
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
    game.store::<u8>(globals::has_horizon, 1)?;
    game.store::<Vector>(globals::light_direction, [-38600, 29000, -44300])
}

/// The list has three dwords before the pages' addresses.
fn set_up_pages(game: &Process) -> Result<(), Fault> {
    let mut list = [0; 6];
    for (index, texels) in
        [(WORLD_PAGE, make_world_page()), (CLOUD_PAGE, make_cloud_page()), (HORIZON_PAGE, make_horizon_page())]
    {
        list[3 + usize::from(index)] = place(game, &texels, PAGE_ALIGNMENT)?;
    }
    game.store(globals::page_list, place(game, &list, 8)?)
}

/// Each material has a quarter of the world's page.
fn texture_of(material: Material) -> Texture {
    let (u, v) = (material as u8 / 2 * 128, material as u8 % 2 * 128);
    let corners = [(2, 2), (126, 2), (126, 126), (2, 126)].map(|(across, up)| [v + up, u + across]);
    Texture { page: WORLD_PAGE, corners }
}

/// What is higher, or farther down the road, is paler.
fn light_at(face: &Face, [x, _, z]: Vector) -> u8 {
    (face.brightness - 3 + (z / ONE).min(4) + (x / (8 * ONE)).min(14)) as u8
}

fn make_object(game: &Process, faces: &[Face], kind: u16) -> Result<Object, Fault> {
    let textures: Vec<Texture> = faces.iter().map(|face| texture_of(face.material)).collect();
    let first_texture = place(game, &textures, 8)?;
    let vertices: Vec<Vector> = faces.iter().flat_map(|face| face.corners).collect();
    let lights: Vec<u8> = faces.iter().flat_map(|face| face.corners.map(|corner| light_at(face, corner))).collect();
    let quad_of = |(index, face): (u32, &Face)| Quad {
        normal: face.normal,
        corners: [0, 1, 2, 3].map(|corner| 4 * index + corner),
        texture: first_texture + index * size_of::<Texture>() as u32,
        kind: LIT | TEXTURED,
        visibility: SHOWN,
        ..Quad::default()
    };
    let quads: Vec<Quad> = (0..).zip(faces).map(quad_of).collect();
    Ok(Object {
        vertex_count: vertices.len() as u16,
        quad_count: quads.len() as u16,
        kind,
        vertices: place(game, &vertices, 8)?,
        quads: place(game, &quads, 8)?,
        matrix: [[ONE, 0, 0], [0, ONE, 0], [0, 0, ONE]],
        baked_lights: place(game, &lights, 8)?,
        ..Object::default()
    })
}

/// The frame's pixels, in RGB 565.
pub fn draw_scene(game: &Process, world: &World) -> Result<Vec<u16>, Fault> {
    let frame = game.allocate(PITCH * HEIGHT, 8)?;
    set_up_view(game, frame)?;
    set_up_colours(game)?;
    set_up_sky(game)?;
    set_up_pages(game)?;
    let objects = [
        make_object(game, &world.ground, SORTED_BY_FAR_CORNER)?,
        make_object(game, &world.buildings, SORTED_BY_CENTRE)?,
    ];
    let (objects, object_count) = (place(game, &objects, 8)?, objects.len() as u32);
    game.store(globals::views, View { camera: CAMERA, objects, object_count, ..View::default() })?;
    port::draw_frame_views(game)?;

    let mut pixels = vec![0; (WIDTH * HEIGHT) as usize];
    game.load_all(frame, &mut pixels)?;
    Ok(pixels)
}
