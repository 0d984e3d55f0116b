#include "lifter/emit/runtime_copy.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <filesystem>

#include "lifter/emit/names.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

std::string with_include_guard(const std::string& file, std::string text) {
    constexpr std::string_view once = "#pragma once\n";
    const std::size_t place = text.find(once);
    if (place == std::string::npos) return text;
    const std::string guard = "PODLIFT_" + boost::to_upper_copy(to_identifier(file));
    // Where the pragma has an empty line after it, the rest keeps its line numbers.
    const std::size_t replaced = once.size() + (text[place + once.size()] == '\n' ? 1 : 0);
    return text.replace(place, replaced, fmt::format("#ifndef {0}\n#define {0}\n", guard)) + "\n#endif\n";
}

Sources installed_runtime() {
    const fs::path root = data_dir();
    Sources runtime;
    for (const char* folder : {"runtime", "x87"}) {
        if (!fs::is_directory(root / folder))
            throw Error("{}: podlift's installation has no folder {}/", root.string(), folder);
        for (const auto& file : fs::recursive_directory_iterator(root / folder)) {
            const std::string name = file.path().lexically_relative(root);
            if (file.is_regular_file() && is_cpp_file(name)) runtime[name] = with_include_guard(name, read_file(file));
        }
    }
    return runtime;
}

} // namespace

void add_runtime(Sources& sources, const std::string& port) {
    Sources runtime = installed_runtime();
    std::string all;
    for (const auto& [name, text] : runtime) all += name + text;
    const std::string version = "podlift_runtime_" + sha256(all).substr(0, 16);

    runtime["runtime/version.cpp"] = fmt::format(
        R"(// Each port asks for the first name. If two ask for different ones, the linker takes this file from both, and objects
// to the second.
char {};
char podlift_ports_have_different_runtimes_so_run_podlift_upgrade_on_each;
)",
        version);
    sources.at("port.cpp") += fmt::format("\nextern char {0};\nchar* podlift_runtime_of_{1} = &{0};\n", version, port);
    sources.merge(runtime);
}

bool has_current_runtime(const fs::path& folder) {
    return std::ranges::all_of(installed_runtime(), [&](const auto& file) {
        return fs::is_regular_file(folder / file.first) && read_file(folder / file.first) == file.second;
    });
}

} // namespace podlift::lifter
