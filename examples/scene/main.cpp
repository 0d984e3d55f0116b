#include <png.h>

#include <iostream>
#include <stdexcept>
#include <string>

#include "scene.hpp"

namespace {

void write_png(const char* path, const std::vector<scene::u16>& pixels) {
    std::vector<png_byte> channels;
    for (const unsigned pixel : pixels) {
        channels.push_back((pixel >> 11) * 255 / 31);
        channels.push_back((pixel >> 5 & 63) * 255 / 63);
        channels.push_back((pixel & 31) * 255 / 31);
    }
    png_image image{
        .version = PNG_IMAGE_VERSION, .width = scene::width, .height = scene::height, .format = PNG_FORMAT_RGB};
    if (png_image_write_to_file(&image, path, 0, channels.data(), 0, nullptr) == 0) {
        throw std::runtime_error(std::string(path) + ": " + image.message);
    }
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2 && argc != 3) {
        std::cerr << "usage: scene PICTURE.png [WINPOD.EXE]\n";
        return 2;
    }
    scene::Game game(argc == 3 ? argv[2] : "");
    write_png(argv[1], scene::draw_scene(game));
} catch (const std::exception& error) {
    std::cerr << "scene: " << error.what() << '\n';
    return 1;
}
