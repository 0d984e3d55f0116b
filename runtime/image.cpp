#include "runtime/image.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#ifdef _WIN32
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>
#endif

#include "runtime/digest.hpp"

namespace podlift {
namespace {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};

std::FILE* open_for_reading(const std::string& path) {
#ifdef _WIN32
    // There, fopen takes a path in the local code page. So does this function, if the path is not UTF-8.
    std::wstring wide(path.size() + 1, L'\0');
    const int room = static_cast<int>(wide.size());
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.c_str(), -1, wide.data(), room) != 0)
        return _wfopen(wide.c_str(), L"rb");
#endif
    return std::fopen(path.c_str(), "rb");
}

std::vector<u8> read_players_file(const ImageFile& wanted, const std::string& path) {
    const std::string needed = std::string("the ") + wanted.name + " of " + std::to_string(wanted.size) +
                               " bytes whose SHA-256 is " + wanted.sha256;
    // One more byte shows that a file is too long.
    std::vector<u8> bytes(wanted.size + 1);
    const std::unique_ptr<std::FILE, FileCloser> file(open_for_reading(path));
    if (file != nullptr) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
    if (file == nullptr || std::ferror(file.get()) != 0) {
        const std::string cause = std::strerror(errno);
        throw ImageError(ImageError::Kind::missing,
                         path + " is missing or cannot be read (" + cause + "). This program needs " + needed);
    }
    if (bytes.size() != wanted.size || digest::sha256_of(bytes) != wanted.sha256) {
        throw ImageError(ImageError::Kind::other_build,
                         path + " is another build, or has been changed. This program needs " + needed);
    }
    return bytes;
}

void lay_out_file(const ImageFile& file, const std::vector<u8>& bytes, u8* base) {
    for (const ImageFile::Copy& copy : std::span(file.copies, file.copy_count))
        std::memcpy(base + copy.address, bytes.data() + copy.offset, copy.size);
    for (const ImageFile::Relocation& relocation : std::span(file.relocations, file.relocation_count)) {
        u32 value = 0;
        std::memcpy(&value, base + relocation.address, sizeof value);
        value += relocation.addend;
        std::memcpy(base + relocation.address, &value, sizeof value);
    }
}

} // namespace

void lay_out(const Image& image, const std::string& binary, u8* base) {
    if (const ImageFile* file = image.file)
        lay_out_file(*file, read_players_file(*file, binary.empty() ? file->name : binary), base);
    for (const Image::Chunk& chunk : std::span(image.chunks, image.chunk_count))
        std::memcpy(base + chunk.address, chunk.bytes, chunk.size);
}

} // namespace podlift
