#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "harness/engines/hand_code.hpp"
#include "harness/subject/port/cache.hpp"

namespace podlift::harness {

// Compiles hand ports into libraries, which last as long as it does.
// Sources are compiled once for each command, since they may include any file.
class HandCompiler {
public:
    // `root` holds the runtime/ that they include.
    explicit HandCompiler(std::filesystem::path root, bool has_checkpoints = false)
        : root_(std::move(root)), has_checkpoints_(has_checkpoints) {}

    // Those of the symbols that the file defines. Throws Error if it does not compile or load.
    std::set<std::string> symbols_in(const std::filesystem::path& file, const std::set<std::string>& symbols);

    // What is wrong with the file becomes the result's problem.
    HandCode code_of(const std::filesystem::path& file, const std::string& symbol);

private:
    struct Built {
        std::filesystem::path library;
        std::string problem;
    };

    const std::filesystem::path& library_of(const std::filesystem::path& file);
    std::filesystem::path compile(const std::filesystem::path& file);

    std::filesystem::path root_;
    bool has_checkpoints_;
    std::map<std::filesystem::path, Built> built_;
    std::unique_ptr<Drafts> folder_;
};

} // namespace podlift::harness
