#include "lifter/emit/port_name.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <optional>
#include <regex>

#include "lifter/emit/file_names.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/written_text.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t longest_name = 32;

// In lower case, since some of these are files.
constexpr auto ports_own =
    "access areas chunks copies entry_points file hand_ports interface lifted_code main podlift port relocations "
    "routines runtime";

constexpr auto cmake_targets =
    "all all_build clean debug edit_cache general help install list_install_components optimized package "
    "package_source preinstall rebuild_cache run_tests test zero_check";

constexpr auto rust_words =
    "abstract alloc as async await become box core crate dyn final fn gen impl in let loop macro match mod move mut "
    "override priv proc_macro pub ref self super trait type unsafe unsized use where yield";

// A namespace cannot share its name with anything that the C library declares. These are the names that a person might
// choose for something else.
constexpr auto c_library =
    "BUFSIZ DOMAIN EOF FILE NAN NULL WIN32 WIN64 WINNT abort abs acos alarm asin atan atexit atof atoi atol basename "
    "bcopy brk bsearch calloc ceil chdir clock clone close cos cosh crypt ctime daemon daylight dup erf exit exp fabs "
    "far floor fmod fopen fork fread free fwrite gamma getc getchar getenv gets hypot index j0 j1 jn kill labs link "
    "log log10 log2 malloc memcmp memcpy memmove memset nan near nice open pause pipe pow printf putc putchar puts "
    "qsort raise rand random read realloc remainder remove rename revoke rewind rint round scanf select signal sin "
    "sinh sleep small sqrt srand stat strcat strchr strcmp strcpy strlen swab sync system tan tanh tee time times "
    "timezone tm trunc truncate uint ulong unlink ushort wait write y0 y1 yn";

bool is_among(const std::string& word, const char* words) {
    return fmt::format(" {} ", words).find(" " + word + " ") != std::string::npos;
}

std::optional<std::string> objection_to(const std::string& name) {
    if (name.size() > longest_name) return fmt::format("it has more than {} characters", longest_name);
    if (!std::regex_match(name, std::regex("[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")))
        return "it must start with a letter, and have only letters, digits and single underscores between them";
    const std::string in_lower_case = boost::to_lower_copy(name);
    if (is_reserved_word(name)) return "C++ or the lifted code has a use for that word";
    if (is_among(in_lower_case, ports_own) || in_lower_case.starts_with("podlift_"))
        return "a port has a use for that word";
    if (is_among(name, c_library) || name.ends_with("_t")) return "the C library has a use for that word";
    if (is_among(in_lower_case, cmake_targets)) return "CMake has a use for that word";
    if (is_among(in_lower_case, rust_words)) return "Rust has a use for that word";
    if (is_device_name(name)) return "Windows allows no file of that name";
    return std::nullopt;
}

} // namespace

void check_port_name(const std::string& name) {
    if (name == default_port_name) return;
    if (const auto objection = objection_to(name))
        throw Error("--name: a port cannot be called '{}': {}", name, *objection);
}

std::string name_of_port(const std::filesystem::path& folder) {
    if (!std::filesystem::is_regular_file(folder / "port.cpp")) return default_port_name;
    const auto found = find_in_lines(read_file(folder / "port.cpp"), "::program", R"(Program\s+(\w+)::program\b)");
    return found.empty() ? default_port_name : found.front()[1];
}

} // namespace podlift::lifter
