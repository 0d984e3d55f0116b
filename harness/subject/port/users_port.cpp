#include "harness/subject/port/users_port.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <ranges>
#include <sstream>

#include "harness/engines/symbols.hpp"
#include "harness/subject/port/cmake_target.hpp"
#include "lifter/emit/build_files.hpp"
#include "lifter/emit/port_name.hpp"
#include "lifter/emit/project.hpp"
#include "support/files.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;

bool is_in_namespace(const std::string& name, const std::string& symbol) {
    return symbol.starts_with(fmt::format("_ZN{}{}", name.size(), name));
}

} // namespace

UsersPort::UsersPort(const fs::path& folder, lifter::Sources lifted_now, const lifter::Image& binary,
                     std::set<u16> likely_control_words)
    : sources_(lifter::read_port(folder)),
      lifted_now_(std::move(lifted_now)),
      name_(lifter::name_of_port(folder)),
      binary_(binary),
      likely_control_words_(std::move(likely_control_words)),
      folder_{fs::canonical(folder), folder, lifter::unedited_files(folder)} {
    for (const auto& [name, text] : lifted_now_) {
        if (sources_.contains(name) && sources_.at(name) == text) folder_.as_lifted.insert(name);
    }
    for (const auto& [name, as_lifted] : lifter::build_files(name_)) {
        const bool exists = fs::is_regular_file(folder / name);
        if (folder_.as_lifted.contains(name) || (!exists && name != lifter::cmake_lists_name)) continue;
        const std::string text = exists ? read_file(folder / name) : "";
        if (text == as_lifted) continue;
        edited_cmake_files_.push_back(path_of(name));
        CmakeTarget target = read_cmake_target(text, name_, folder_.path);
        folder_.added_sources.merge(target.sources);
        folder_.flags.insert(folder_.flags.end(), target.flags.begin(), target.flags.end());
    }
}

const PortImage& UsersPort::image() const {
    if (!image_) image_ = read_port_image(sources_, name_, folder_, binary_, likely_control_words_);
    return *image_;
}

// A file that another podlift wrote is no edit, so it stands for itself.
lifter::Sources UsersPort::without_edits() const {
    lifter::Sources lifted = lifted_now_;
    for (const auto& [name, text] : sources_) {
        if (folder_.as_lifted.contains(name) && name != "image.cpp") lifted[name] = text;
    }
    return lifted;
}

// An object may be that of several files.
std::string UsersPort::file_that_defines(const std::string& symbol, const BuiltPort& built,
                                         const fs::path& object) const {
    const std::string function = boost::core::demangle(symbol.c_str()).substr(name_.size() + 2);
    const std::string head = "void " + function.substr(0, function.find('(') + 1);
    std::string found;
    for (const auto& [name, own] : built.objects) {
        if (own == object && (found.empty() || sources_.at(name).find(head) != std::string::npos)) found = name;
    }
    return found;
}

// In the harness routines are weak symbols, so the linker objects neither to a missing one nor to a second one.
std::optional<std::string> UsersPort::build_problem(const BuiltPort& built) const {
    const std::string heading = "the port does not compile:\n";
    if (!built.failures.empty()) return heading + built.failures.begin()->second;
    if (image().failure) return image().failure;
    if (!sources_.contains("runtime/process.cpp")) return heading + path_of("runtime/process.cpp") + " is gone";

    for (const std::string& symbol : read_symbols(built.library).undefined) {
        if (is_in_namespace(name_, symbol))
            return fmt::format("the port does not link: no file defines {}", boost::core::demangle(symbol.c_str()));
    }
    std::map<std::string, std::string> defined_in;
    std::set<fs::path> objects;
    for (const fs::path& object : built.objects | std::views::values) {
        if (!objects.insert(object).second) continue;
        for (const std::string& symbol : read_symbols(object).defined) {
            if (!is_in_namespace(name_, symbol)) continue;
            const std::string name = file_that_defines(symbol, built, object);
            if (defined_in.emplace(symbol, name).second) continue;
            return fmt::format("the port does not link: both {} and {} define {}", path_of(defined_in.at(symbol)),
                               path_of(name), boost::core::demangle(symbol.c_str()));
        }
    }
    return std::nullopt;
}

std::optional<std::string> UsersPort::code_for_harness_only() const {
    for (const auto& [name, text] : sources_) {
        if (folder_.as_lifted.contains(name)) continue;
        std::istringstream lines(text);
        int number = 0;
        for (std::string line; std::getline(lines, line);) {
            ++number;
            boost::trim(line);
            if (!line.starts_with('#') || line.find("PODLIFT_HARNESS") == std::string::npos) continue;
            if (!lifted_now_.contains(name) || lifted_now_.at(name).find(line) == std::string::npos)
                return fmt::format("{}:{}", path_of(name), number);
        }
    }
    return std::nullopt;
}

bool UsersPort::has_other_library() const {
    return std::ranges::any_of(lifted_now_, [&](const auto& file) {
        return is_library_file(file.first) &&
               (!sources_.contains(file.first) || sources_.at(file.first) != file.second);
    });
}

std::string UsersPort::path_of(const std::string& name) const { return (folder_.shown_as / name).lexically_normal(); }

} // namespace podlift::harness
