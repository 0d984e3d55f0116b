#include "lifter/emit/project.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <sstream>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"
#include "support/sha256.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

constexpr auto record_name = ".podlift-files";
constexpr auto record_header = "podlift files, format 1";

constexpr auto copies_folder = ".podlift-saved";

constexpr auto ignore_everything = "# These files derive from the binary, and share its licence.\n*\n";
constexpr auto ignore_image =
    R"(# image.cpp is a copy of the binary's data, so git is told to leave it out; `podlift lift` writes it again.
# Nothing else is hidden. The lifted routines derive from the binary too, and share its licence.
/image.cpp
/.podlift-saved/*/image.cpp
)";

constexpr auto cmake_lists = R"cmake(cmake_minimum_required(VERSION 3.16)
project(port CXX)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()
option(PODLIFT_UNCHECKED "Leave out the checks on guest memory" OFF)

# Brackets and wildcards in the name of this folder must not act as a pattern.
string(REGEX REPLACE "([][*?])" "[\\1]" here "${CMAKE_CURRENT_SOURCE_DIR}")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     "${here}/routines/*.cpp" "${here}/runtime/*.cpp" "${here}/x87/*.cpp")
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
)cmake";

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

// Some file systems ignore case. The name in lower case sorts last, and is the one that stays.
void separate_by_case(Sources& sources) {
    std::vector<std::string> names;
    for (const auto& [name, text] : sources) names.insert(names.begin(), name);
    std::map<std::string, unsigned> counts;
    for (const std::string& name : names) {
        const unsigned count = ++counts[boost::to_lower_copy(name)];
        if (count == 1) continue;
        auto file = sources.extract(name);
        file.key().insert(name.rfind('.'), fmt::format("-{}", count));
        sources.insert(std::move(file));
    }
}

// Each lift that needs one has a new numbered folder, so no copy ever replaces another.
std::vector<fs::path> keep_copies(const fs::path& folder, const std::set<std::string>& names) {
    unsigned number = 1;
    while (fs::exists(folder / copies_folder / std::to_string(number))) ++number;
    std::vector<fs::path> copies;
    for (const std::string& name : names) {
        copies.push_back(folder / copies_folder / std::to_string(number) / name);
        write_file(copies.back(), read_file(folder / name));
    }
    return copies;
}

bool holds(const fs::path& file, std::string_view text) {
    return fs::is_regular_file(file) && normalise_text(read_file(file)) == text;
}

// The user's own .gitignore stays, and so does the lack of one that the user has removed from a port.
bool needs_gitignore(const fs::path& folder) {
    const bool is_new = !fs::exists(folder / record_name) && !fs::exists(folder / ".gitignore");
    return is_new || holds(folder / ".gitignore", ignore_everything);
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
    separate_by_case(sources);
    sources["image.cpp"] = image_text(image, control_word);
    sources["CMakeLists.txt"] = cmake_lists;
}

WrittenProject write_project(const fs::path& folder, const Sources& sources, EditedFiles edited) {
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
        if (std::none_of(first, last, [&](const auto& row) { return row.second == present; })) conflicts.insert(name);
        if (wanted.contains(name) && wanted.find(name)->second == present) up_to_date.insert(name);
    }
    for (const std::string& name : names) {
        if (!up_to_date.contains(name)) check_output_file(folder / name);
    }
    if (!conflicts.empty() && edited == EditedFiles::refuse) {
        std::vector<std::string> paths;
        for (const std::string& name : conflicts) paths.push_back(folder / name);
        throw Error(
            "{}: edited since it was lifted, or not podlift's; nothing was written. "
            "Lift into another folder, or overwrite with --force, which keeps a copy",
            fmt::join(paths, ", "));
    }

    WrittenProject written{keep_copies(folder, conflicts)};
    if (needs_gitignore(folder)) write_file(folder / ".gitignore", ignore_image);
    written.hides_image = holds(folder / ".gitignore", ignore_image);
    write_record(folder, known);
    for (const std::string& name : names) {
        if (!sources.contains(name)) {
            fs::remove(folder / name);
        } else if (!up_to_date.contains(name)) {
            write_file(folder / name, sources.at(name));
        }
    }
    write_record(folder, wanted);
    return written;
}

void make_private_folder(const fs::path& folder) {
    if (fs::is_directory(folder) && !fs::is_empty(folder)) return;
    write_file(folder / ".gitignore", ignore_everything);
}

} // namespace podlift::lifter
