#include "harness/subject/port/cache.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "support/error.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

fs::path from_environment(const char* variable, const fs::path& below) {
    const char* const value = std::getenv(variable);
    return value == nullptr || *value == '\0' ? fs::path() : value / below;
}

fs::path cache_folder() {
    for (const fs::path& folder : {from_environment("PODLIFT_CACHE", ""), from_environment("XDG_CACHE_HOME", "podlift"),
                                   from_environment("HOME", ".cache/podlift")}) {
        if (!folder.empty()) return folder;
    }
    return "podlift-out/cache";
}

fs::path checksum_file_of(const fs::path& file) { return file.string() + ".sum"; }

// It covers the name too, so that one entry cannot pass for another. It is only against damage, and every run takes it
// of every object, so it is a quick one.
std::string checksum_of(const fs::path& file) {
    return std::to_string(std::hash<std::string>()(file.filename().string() + read_file(file)));
}

} // namespace

// The files lie one level down, so that pruning cannot reach a user's own in PODLIFT_CACHE.
Cache::Cache() : folder_(fs::absolute(cache_folder() / "podlift-objects")) {
    std::error_code ignored; // Drafts reports it
    fs::create_directories(folder_, ignored);
}

bool Cache::has(const fs::path& file) const {
    try {
        if (read_file(checksum_file_of(file)) != checksum_of(file)) return false;
    } catch (const Error&) {
        return false;
    }
    std::error_code ignored;
    for (const fs::path& used : {file, checksum_file_of(file)})
        fs::last_write_time(used, fs::file_time_type::clock::now(), ignored);
    return true;
}

void Cache::drop_unused() const {
    const auto limit = fs::file_time_type::clock::now() - std::chrono::weeks(2);
    std::error_code error;
    for (const auto& entry : fs::directory_iterator(folder_, error)) {
        if (const auto used = entry.last_write_time(error); !error && used < limit) fs::remove_all(entry, error);
    }
}

Drafts::Drafts(const Cache& cache) {
    std::string pattern = cache.path_of("drafts-XXXXXX");
    if (mkdtemp(pattern.data()) == nullptr) {
        throw Error("{}: cannot write to the build cache: {}; set PODLIFT_CACHE to another folder",
                    cache.path_of("").string(), std::strerror(errno));
    }
    path_ = pattern;
}

void Drafts::publish(const fs::path& file) const {
    write_file(checksum_file_of(draft_of(file)), checksum_of(draft_of(file)));
    for (const fs::path& each : {file, checksum_file_of(file)}) {
        if (fs::is_directory(each)) fs::remove_all(each);
        fs::rename(draft_of(each), each);
    }
}

Drafts::~Drafts() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace podlift::harness
