#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "runtime/types.hpp"

namespace podlift {

// How to make an image from the player's own copy of the binary. It holds none of that file's bytes.
struct ImageFile {
    struct Copy {
        Address address;
        u32 offset; // in the file
        u32 size;
    };
    struct Relocation {
        Address address; // of a dword
        u32 addend;
    };

    const char* name; // as it was called when it was lifted
    std::size_t size;
    const char* sha256;
    const Copy* copies;
    std::size_t copy_count;
    const Relocation* relocations;
    std::size_t relocation_count;
};

// The binary as it lay in memory when it was lifted.
struct Image {
    struct Area {
        Address address;
        u32 size;
        bool writable;
        bool readable = true; // otherwise the guest may only execute it
    };
    struct Chunk {
        Address address;
        u32 size;
        const char* bytes;
    };

    // Its static thread-local storage starts with a copy of `data_size` bytes of the image.
    struct Thread {
        u32 stack_size = 1 << 20;
        Address data = 0;
        Address data_source = 0;
        u32 data_size = 0;
    };

    const Area* areas;
    std::size_t area_count;
    const Chunk* chunks; // what is not zero, or with `file` what is not the file's
    std::size_t chunk_count;
    u16 control_word;
    const ImageFile* file = nullptr; // only after `lift --external-image`
    Thread thread = {};
};

// The player's file will not do. The message names the file, and is meant for the player.
class ImageError : public std::runtime_error {
public:
    enum class Kind { missing, other_build };

    ImageError(Kind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}

    Kind kind;
};

// Writes the image into the zeroed guest memory at `base`. An external image comes from the path `binary`, in UTF-8, or
// if that is empty from the file of its own name in the current folder. Throws ImageError.
void lay_out(const Image& image, const std::string& binary, u8* base);

} // namespace podlift
