#include "support/files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "support/error.hpp"
#include "support/interrupt.hpp"
#include "support/outputs.hpp"

namespace podlift {
namespace {

namespace fs = std::filesystem;

std::error_code write_in_place(const fs::path& path, std::string_view contents) {
    std::ofstream file(path, std::ios::binary);
    file << contents;
    file.close();
    return file ? std::error_code() : std::error_code(errno, std::generic_category());
}

std::error_code replace(const fs::path& target, std::string_view contents) {
    const Uninterrupted leaves_no_draft;
    const fs::path draft = target.parent_path() / fmt::format(".podlift-{}.tmp", getpid());
    std::error_code ignored;
    fs::create_directories(target.parent_path(), ignored);
    std::error_code error = write_in_place(draft, contents);
    if (!error) fs::rename(draft, target, error);
    if (error) fs::remove(draft, ignored);
    return error;
}

} // namespace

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
    check_output_file(path);
    // A rename would replace a link or a device (/dev/stdout, /dev/null) rather than write to it.
    const std::error_code error =
        is_stream(path) ? write_in_place(path, contents) : replace(destination_of(path), contents);
    if (error) throw Error("{}: cannot write: {}", path.string(), error.message());
}

fs::path data_dir() {
    const fs::path program_dir = fs::read_symlink("/proc/self/exe").parent_path();
    for (const fs::path& prefix : {program_dir, program_dir.parent_path()}) {
        if (fs::exists(prefix / "share/podlift")) return prefix / "share/podlift";
    }
    throw Error("{}: share/podlift is missing beside the program; install podlift again", program_dir.string());
}

} // namespace podlift
