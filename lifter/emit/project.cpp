#include "lifter/emit/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "lifter/support/error.hpp"
#include "lifter/support/files.hpp"
#include "lifter/support/sha256.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

constexpr auto record_name = ".podlift-files";
constexpr auto record_header = "podlift files, format 1";

constexpr auto cmake_lists = R"(cmake_minimum_required(VERSION 3.16)
project(port CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()
option(PODLIFT_UNCHECKED "Leave out the checks on guest memory" OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS routines/*.cpp runtime/*.cpp x87/*.cpp)
add_library(port STATIC port.cpp image.cpp ${sources})
target_include_directories(port PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(port PUBLIC cxx_std_20)
# A fused multiply-add rounds once where the x87 rounds twice.
target_compile_options(port PUBLIC -ffp-contract=off PRIVATE -Wall -Wextra)
# Packing guest registers into vectors costs more than it saves.
target_compile_options(port PRIVATE -fno-tree-slp-vectorize)
if(PODLIFT_UNCHECKED)
  target_compile_definitions(port PUBLIC PODLIFT_UNCHECKED)
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
  add_executable(main main.cpp)
  target_link_libraries(main PRIVATE port)
endif()
)";

// The hashes of the files as they were written. An interrupted lift leaves two for a file.
std::multimap<std::string, std::string> read_record(const fs::path& folder) {
    std::multimap<std::string, std::string> hashes;
    if (!fs::exists(folder / record_name)) return hashes;
    std::istringstream text(read_file(folder / record_name));
    text.ignore(100, '\n');
    for (std::string hash, name; text >> hash >> name;) {
        if (fs::path(name).is_relative() && name.find("..") == std::string::npos) hashes.emplace(name, hash);
    }
    return hashes;
}

void write_record(const fs::path& folder, const std::multimap<std::string, std::string>& hashes) {
    std::string text = fmt::format("{}\n", record_header);
    for (const auto& [name, hash] : hashes) text += fmt::format("{} {}\n", hash, name);
    write_file(folder / record_name, text);
}

} // namespace

std::string image_text(const Image& image, u16 control_word) {
    constexpr std::size_t chunk_size = 1024;
    std::string areas, chunks;
    std::size_t chunk_count = 0;
    for (const Segment& segment : image.segments) {
        areas += fmt::format("    {{{:#x}, {:#x}, {}{}}},\n", segment.address, segment.bytes.size(), segment.writable,
                             segment.readable ? "" : ", false");
        const std::string_view bytes(reinterpret_cast<const char*>(segment.bytes.data()), segment.bytes.size());
        for (std::size_t start = 0; (start = bytes.find_first_not_of('\0', start)) != bytes.npos; start += chunk_size) {
            std::string_view chunk = bytes.substr(start, chunk_size);
            chunk = chunk.substr(0, chunk.find_last_not_of('\0') + 1);
            chunks += fmt::format("    {{{:#x}, {}, {}}},\n", segment.address + start, chunk.size(), to_literal(chunk));
            ++chunk_count;
        }
    }
    return fmt::format(R"(// The loaded image of the binary whose SHA-256 is {}.
#include "port.hpp"
#include "runtime/process.hpp"

static const podlift::Image::Area areas[] = {{
{}}};

static const podlift::Image::Chunk chunks[] = {{
{}    {{}},
}};

const podlift::Image port::image{{areas, {}, chunks, {}, {:#x}}};
)",
                       image.sha256, areas, chunks, image.segments.size(), chunk_count, control_word);
}

std::set<std::string> unedited_files(const fs::path& folder) {
    std::set<std::string> names;
    for (const auto& [name, hash] : read_record(folder)) {
        if (fs::is_regular_file(folder / name) && sha256(read_file(folder / name)) == hash) names.insert(name);
    }
    return names;
}

void add_project_files(Sources& sources, const Image& image, u16 control_word) {
    sources["image.cpp"] = image_text(image, control_word);
    sources["CMakeLists.txt"] = cmake_lists;
}

void write_project(const fs::path& folder, const Sources& sources, EditedFiles edited) {
    std::multimap<std::string, std::string> wanted;
    for (const auto& [name, text] : sources) wanted.emplace(name, sha256(text));
    auto known = read_record(folder);
    known.insert(wanted.begin(), wanted.end());

    std::set<std::string> names, up_to_date, conflicts;
    for (const auto& [name, hash] : known) names.insert(name);
    for (const std::string& name : names) {
        if (!fs::exists(folder / name)) continue;
        const std::string present = sha256(read_file(folder / name));
        const auto [first, last] = known.equal_range(name);
        if (std::none_of(first, last, [&](const auto& row) { return row.second == present; }))
            conflicts.insert(folder / name);
        if (wanted.contains(name) && wanted.find(name)->second == present) up_to_date.insert(name);
    }
    if (!conflicts.empty() && edited == EditedFiles::refuse) {
        throw Error(
            "{}: edited since it was lifted, or not podlift's; nothing was written. "
            "Lift into another folder, or overwrite with --force",
            fmt::join(conflicts, ", "));
    }

    make_private_folder(folder);
    write_record(folder, known);
    for (const std::string& name : names) {
        if (!sources.contains(name)) {
            fs::remove(folder / name);
        } else if (!up_to_date.contains(name)) {
            write_file(folder / name, sources.at(name));
        }
    }
    write_record(folder, wanted);
}

void make_private_folder(const fs::path& folder) {
    if (fs::is_directory(folder) && !fs::is_empty(folder)) return;
    write_file(folder / ".gitignore", "# These files derive from the binary, and share its licence.\n*\n");
}

} // namespace podlift::lifter
