#include "harness/port/cache.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "lifter/support/error.hpp"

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

} // namespace

// The files lie one level down, so that pruning cannot reach a user's own in PODLIFT_CACHE.
Cache::Cache() : folder_(fs::absolute(cache_folder() / "podlift-objects")) {
    std::error_code ignored; // Drafts reports it
    fs::create_directories(folder_, ignored);
}

bool Cache::has(const fs::path& file) const {
    std::error_code error;
    fs::last_write_time(file, fs::file_time_type::clock::now(), error);
    return !error;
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

Drafts::~Drafts() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace podlift::harness
