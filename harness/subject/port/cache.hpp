#pragma once

#include <filesystem>
#include <string>

namespace podlift::harness {

// Files named by their content. Each appears whole or not at all, so any number of runs may share the folder.
class Cache {
public:
    Cache();

    std::filesystem::path path_of(const std::string& name) const { return folder_ / name; }

    // Whether the file is there as it was published. It is then marked as in use.
    bool has(const std::filesystem::path& file) const;

    // Removes what has not been used for two weeks.
    void drop_unused() const;

private:
    std::filesystem::path folder_;
};

// A folder of one run's own in the cache, which is removed with the object.
class Drafts {
public:
    explicit Drafts(const Cache& cache);
    ~Drafts();
    Drafts(const Drafts&) = delete;
    Drafts& operator=(const Drafts&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path draft_of(const std::filesystem::path& file) const { return path_ / file.filename(); }
    // Moves the draft into the cache, with a checksum beside it.
    void publish(const std::filesystem::path& file) const;

private:
    std::filesystem::path path_;
};

} // namespace podlift::harness
