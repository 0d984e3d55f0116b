#include "harness/report/html_pictures.hpp"

#include <png.h>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <algorithm>
#include <array>

#include "support/error.hpp"

namespace podlift::harness::html {
namespace {

using Colour = std::array<u8, 3>;

constexpr std::size_t max_frames = 8;
constexpr Colour differing_colour{255, 32, 32};

u16 pixel_at(const FrameShape& shape, const Bytes& bytes, u32 x, u32 y) {
    const u8* const pixel = &bytes.at(std::size_t{y} * shape.pitch + std::size_t{x} * shape.pixel_size());
    return shape.pixel_size() == 1 ? pixel[0] : pixel[0] | pixel[1] << 8;
}

Colour colour_of(u16 pixel, PixelFormat format) {
    // The top bits are repeated below, so that full scale is 255.
    const auto channel = [&](unsigned shift, unsigned bits) {
        const unsigned value = pixel >> shift & ((1U << bits) - 1);
        return static_cast<u8>(value << (8 - bits) | value >> (2 * bits - 8));
    };
    if (format == PixelFormat::rgb565) return {channel(11, 5), channel(5, 6), channel(0, 5)};
    if (format == PixelFormat::rgb555) return {channel(10, 5), channel(5, 5), channel(0, 5)};
    return {channel(0, 8), channel(0, 8), channel(0, 8)};
}

Colour dimmed(Colour colour) {
    const auto grey = static_cast<u8>((colour[0] + colour[1] + colour[2]) / 12);
    return {grey, grey, grey};
}

std::string png_url(const FrameShape& shape, const std::vector<Colour>& pixels) {
    png_image image{
        .version = PNG_IMAGE_VERSION, .width = shape.width, .height = shape.height, .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    Bytes png(size);
    if (png_image_write_to_memory(&image, png.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
        throw Error("cannot make a picture: {}", static_cast<const char*>(image.message));

    using namespace boost::archive::iterators;
    using Base64 = base64_from_binary<transform_width<const u8*, 6, 8>>;
    return "data:image/png;base64," + std::string(Base64(png.data()), Base64(png.data() + size)) +
           std::string((3 - size % 3) % 3, '=');
}

// A small frame is enlarged by whole factors, so that single pixels can be seen. A span kernel's frame has only a few
// long rows: those get the page's width, and are stretched.
Picture picture_of(const FrameShape& shape, const std::string& caption, const std::vector<Colour>& pixels) {
    constexpr u32 comfortable_side = 380, page_width = 1280, least_height = 48, max_zoom = 16;
    const bool is_strip = shape.width >= 8 * shape.height;
    const u32 room = is_strip ? page_width : comfortable_side;
    const u32 across = std::clamp(room / std::max(shape.width, shape.height), 1U, max_zoom);
    const u32 down = std::clamp(least_height / shape.height, across, max_zoom);
    return {caption, png_url(shape, pixels), shape.width * across, shape.height * down};
}

} // namespace

std::vector<FramePair> frames_of(const Case& start) {
    std::vector<FramePair> frames;
    for (const Watch& watch : start.watches) {
        const auto is_same = [&](const FramePair& other) {
            return other.address == watch.address && other.shape == watch.frame;
        };
        if (watch.frame && frames.size() < max_frames && std::ranges::none_of(frames, is_same))
            frames.push_back({watch.name, watch.address, *watch.frame});
    }
    return frames;
}

Bytes read_frame(const FramePair& frame, const Space& memory) {
    Bytes bytes(frame.shape.size());
    for (u32 row = 0; row < frame.shape.height; ++row) {
        const u32 offset = row * frame.shape.pitch;
        memory.read(frame.address + offset,
                    std::span(bytes).subspan(offset, std::size_t{frame.shape.width} * frame.shape.pixel_size()));
    }
    return bytes;
}

Document draw(const FramePair& frame, const std::string& expected_side, const std::string& actual_side) {
    const FrameShape& shape = frame.shape;
    std::vector<Colour> expected, actual, difference;
    std::size_t differing = 0;
    std::string first;
    for (u32 y = 0; y < shape.height; ++y) {
        for (u32 x = 0; x < shape.width; ++x) {
            const u16 wanted = pixel_at(shape, frame.expected, x, y), found = pixel_at(shape, frame.actual, x, y);
            expected.push_back(colour_of(wanted, shape.format));
            actual.push_back(colour_of(found, shape.format));
            difference.push_back(wanted == found ? dimmed(expected.back()) : differing_colour);
            if (wanted != found && differing++ == 0)
                first = fmt::format("x = {}, y = {}: {:#x} was expected, and it is {:#x}", x, y, wanted, found);
        }
    }
    Document drawn{Document::Role::page_only};
    drawn.add(Heading{fmt::format("{} ({} × {}, {})", frame.name, shape.width, shape.height,
                                  pixel_format_names[static_cast<int>(shape.format)])});
    if (differing == 0) drawn.say("No pixel differs.");
    if (differing > 0)
        drawn.say("Pixels that differ: {} of {}. The first is at {}.", differing, expected.size(), first);
    drawn.add(Pictures{picture_of(shape, fmt::format("expected ({})", expected_side), expected),
                       picture_of(shape, fmt::format("actual ({})", actual_side), actual),
                       picture_of(shape, "difference", difference)});
    return drawn;
}

} // namespace podlift::harness::html
