#include "lifter/support/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "lifter/support/error.hpp"

namespace podlift {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, std::size_t limit) {
    std::error_code error;
    const auto size = fs::file_size(path, error);
    if (error) throw Error("{}: cannot read: {}", path.string(), error.message());
    if (size > limit) throw Error("{}: {} bytes is over the limit of {} MiB", path.string(), size, limit >> 20);
    std::string contents(size, '\0');
    std::ifstream file(path, std::ios::binary);
    if (!file.read(contents.data(), static_cast<std::streamsize>(size))) {
        throw Error("{}: cannot read: {}", path.string(), std::strerror(errno));
    }
    return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
    std::error_code error;
    // A rename would replace a link or a device (/dev/stdout, /dev/null) rather than write to it.
    const bool in_place = fs::is_other(fs::status(path, error));
    const fs::path target = in_place || !fs::exists(path, error) ? path : fs::canonical(path);
    const fs::path draft = in_place ? target : fs::path(fmt::format("{}.{}.tmp", target.string(), getpid()));
    if (target.has_parent_path()) fs::create_directories(target.parent_path(), error);

    std::ofstream file(draft, std::ios::binary);
    file << contents;
    file.close();
    error = file ? std::error_code() : std::error_code(errno, std::generic_category());
    if (!error && !in_place) fs::rename(draft, target, error);
    if (!error) return;
    std::error_code ignored;
    if (!in_place) fs::remove(draft, ignored);
    throw Error("{}: cannot write: {}", path.string(), error.message());
}

fs::path data_dir() {
    const fs::path program_dir = fs::read_symlink("/proc/self/exe").parent_path();
    for (const fs::path& prefix : {program_dir, program_dir.parent_path()}) {
        if (fs::exists(prefix / "share/podlift")) return prefix / "share/podlift";
    }
    throw Error("{}: share/podlift is missing beside the program; install podlift again", program_dir.string());
}

} // namespace podlift
