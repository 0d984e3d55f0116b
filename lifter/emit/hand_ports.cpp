#include "lifter/emit/hand_ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "lifter/emit/hand_port_builds.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

constexpr auto list_name = "hand_ports/list.txt";
constexpr auto note_name = "hand_ports/left-out.txt";
constexpr auto list_header =
    "# For podlift: each hand port's entry, its symbol as linked and as compiled, and its source.";

// Two ports in one program may both have a hand port of one name.
std::string prefix_for(const std::string& port) { return port == "port" ? "" : port + "_"; }

// No spelling of these works in an #include.
bool has_awkward_character(const std::string& path) {
    return std::ranges::any_of(path, [](unsigned char c) { return std::iscntrl(c) != 0 || c == '"' || c == '\\'; });
}

HandPortUnit unit_of(const HandPortFile& hand_port, const fs::path& folder, std::size_t number) {
    const std::string shown = hand_port.file.string();
    const HandLanguage language = language_of(hand_port.file);
    if (language == HandLanguage::shared_library) {
        throw Error(
            "{}: the hand port of {} is a prebuilt library, and a port is built from source. Name its C, C++ or Rust "
            "file instead; or, for a routine, lift with --no-hand. Nothing was written",
            shown, hand_port.name);
    }
    if (!fs::is_regular_file(hand_port.file))
        throw Error("{}: there is no such hand port, which the manifest names for {}", shown, hand_port.name);
    // The file itself may be a link. What it includes is looked for beside the link, as in the harness.
    const fs::path place = fs::canonical(fs::absolute(hand_port.file).parent_path()) / hand_port.file.filename();
    const std::string path = place.lexically_relative(fs::weakly_canonical(fs::absolute(folder))).generic_string();
    if (has_awkward_character(path))
        throw Error("{}: the path of a hand port cannot hold a double quote, a backslash or a control character",
                    shown);
    return {fmt::format("hand{}_{}", number, to_identifier(hand_port.file.stem().string())), language, path};
}

} // namespace

HandLanguage language_of(const fs::path& file) {
    const fs::path kind = file.extension();
    if (kind == ".c") return HandLanguage::c;
    if (kind == ".cpp" || kind == ".cc" || kind == ".cxx") return HandLanguage::cpp;
    if (kind == ".rs") return HandLanguage::rust;
    if (kind == ".so") return HandLanguage::shared_library;
    throw Error("{}: a hand port must be a .c, .cpp, .cc, .cxx, .rs or .so file", file.string());
}

std::string hand_port_symbol(const std::string& name) {
    std::string symbol = "podlift_v1_" + name;
    std::ranges::replace_if(symbol, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return symbol;
}

std::optional<HandPortCall> hand_port_call(const HandPortFiles& files, Address entry, const std::string& port) {
    const auto found = files.find(entry);
    if (found == files.end()) return std::nullopt;
    return HandPortCall{prefix_for(port) + hand_port_symbol(found->second.name), found->second.pops};
}

void add_hand_ports(std::map<std::string, std::string>& sources, const HandPortFiles& files, const Program& program,
                    const fs::path& folder, const std::string& port) {
    std::vector<HandPortUnit> units;
    std::map<std::string, std::pair<std::string, std::string>> owners; // the name and the path, by symbol
    std::string list = fmt::format("{}\n", list_header);
    for (const auto& [entry, hand_port] : files) {
        if (!program.functions.contains(entry)) continue;
        const HandPortUnit wanted = unit_of(hand_port, folder, units.size() + 1);
        auto unit = std::ranges::find(units, wanted.path, &HandPortUnit::path);
        if (unit == units.end()) unit = units.insert(unit, wanted);

        const std::string symbol = hand_port_symbol(hand_port.name), linked = prefix_for(port) + symbol;
        const auto& [owner, path] = owners.try_emplace(symbol, hand_port.name, unit->path).first->second;
        if (path != unit->path) {
            throw Error("the hand ports of {} and {} are both called {}, and cannot be linked together; rename one",
                        owner, hand_port.name, symbol);
        }
        unit->symbols.insert(symbol);
        list += fmt::format("{:#x} {} {} {}\n", entry, linked, unit->language == HandLanguage::rust ? symbol : linked,
                            unit->compiled_file());
    }
    if (units.empty()) return;
    sources[list_name] = list;
    add_hand_port_builds(sources, units, prefix_for(port));
}

void note_hand_ports_left_out(std::map<std::string, std::string>& sources) {
    sources[note_name] =
        "This port was lifted with --no-hand. While this file is here, `podlift upgrade` does the same.\n";
}

bool leaves_out_hand_ports(const fs::path& folder) { return fs::exists(folder / note_name); }

std::vector<ShippedHandPort> shipped_hand_ports(const fs::path& folder) {
    std::vector<ShippedHandPort> found;
    if (!fs::exists(folder / list_name)) return found;
    std::istringstream lines(normalise_text(read_file(folder / list_name)));
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        if (line.empty() || line.starts_with('#')) continue;
        std::istringstream words(line);
        ShippedHandPort& each = found.emplace_back();
        std::string source;
        words >> std::hex >> each.entry >> each.linked_symbol >> each.compiled_symbol;
        if (!std::getline(words.ignore(), source))
            throw Error("{}:{}: this line is damaged; lift again", (folder / list_name).string(), number);
        each.source = source;
    }
    return found;
}

} // namespace podlift::lifter
