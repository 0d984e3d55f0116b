//! Draws the scene of the C++ example, pixel for pixel, through the port's crate.

mod records;
mod renderer;
mod textures;
mod world;

use std::error::Error;
use std::{env, fs, process};

use renderer::{draw_scene, HEIGHT, WIDTH};

fn to_ppm(pixels: &[u16]) -> Vec<u8> {
    let widen = |value: u16, most: u16| ((value & most) * 255 / most) as u8;
    let mut picture = format!("P6 {WIDTH} {HEIGHT} 255\n").into_bytes();
    for &pixel in pixels {
        picture.extend([widen(pixel >> 11, 31), widen(pixel >> 5, 63), widen(pixel, 31)]);
    }
    picture
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [binary, picture]: [_; 2] = arguments.try_into().map_err(|_| "usage: scene WINPOD.EXE PICTURE.ppm")?;
    let game = port::Process::from_file(binary)?;
    let pixels = draw_scene(&game, &world::make_world())?;
    Ok(fs::write(picture, to_ppm(&pixels))?)
}

fn main() {
    if let Err(error) = run() {
        eprintln!("scene: {error}");
        process::exit(1);
    }
}
