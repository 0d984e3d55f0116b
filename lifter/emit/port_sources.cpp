#include "lifter/emit/port_sources.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/emit/contents.hpp"
#include "lifter/emit/file_names.hpp"
#include "lifter/emit/runtime_copy.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

// Beyond this many instructions, further callees go into a file of their own, so that they compile side by side.
constexpr std::size_t instructions_per_file = 1500;

// The folder is on the include path, so a file called `cstdint` would take the place of the standard one.
bool looks_like_standard_header(const fs::directory_entry& file) {
    return file.path().filename().string().find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos &&
           (file.status().permissions() & fs::perms::owner_exec) == fs::perms::none;
}

// Like CMake's search for sources, this follows no link to a folder below the first level.
void add_users_folder(Sources& sources, const fs::path& root, const fs::path& folder) {
    for (const auto& file : fs::directory_iterator(root / folder, fs::directory_options::skip_permission_denied)) {
        const fs::path name = folder / file.path().filename();
        const bool is_on_top = folder.empty();
        if (name.filename().string().starts_with('.') || name == "interface" || name == "hand_ports" ||
            name == "port.h")
            continue;
        if (file.is_directory()) {
            std::error_code ignored;
            const bool is_build_folder = fs::exists(file.path() / "CMakeCache.txt", ignored) || name == "CMakeFiles" ||
                                         fs::exists(file.path() / "CACHEDIR.TAG", ignored);
            if (!is_build_folder && (is_on_top || !file.is_symlink())) add_users_folder(sources, root, name);
        } else if (file.is_regular_file() && (is_cpp_file(name) || (is_on_top && looks_like_standard_header(file)))) {
            sources[name] = read_file(file);
        }
    }
}

// Each named routine starts a file, and brings along the unnamed callees that have none yet.
std::vector<std::vector<Address>> group_into_files(const Program& program, const std::vector<NamedEntry>& routines,
                                                   std::size_t routines_per_file) {
    std::vector<std::vector<Address>> files;
    std::set<Address> named, placed;
    for (const NamedEntry& routine : routines) named.insert(routine.address);
    std::size_t routines_in_file = routines_per_file, size = 0;
    const auto place = [&](Address entry, bool starts_file) {
        if (starts_file || size > instructions_per_file) {
            files.emplace_back();
            routines_in_file = 0;
            size = 0;
        }
        files.back().push_back(entry);
        size += program.functions.at(entry).body.size();
    };

    for (const NamedEntry& routine : routines) {
        if (!program.functions.contains(routine.address) || !placed.insert(routine.address).second) continue;
        place(routine.address, routines_in_file >= routines_per_file);
        ++routines_in_file;
        for (std::vector<Address> work{routine.address}; !work.empty();) {
            const Function& function = program.functions.at(work.back());
            work.pop_back();
            for (const auto* targets : {&function.tail_callees, &function.callees}) {
                for (const Address callee : *targets) {
                    if (named.contains(callee) || !placed.insert(callee).second) continue;
                    place(callee, false);
                    work.push_back(callee);
                }
            }
        }
    }
    bool is_first = true;
    for (const auto& [entry, function] : program.functions) {
        if (!placed.contains(entry)) place(entry, std::exchange(is_first, false));
    }
    return files;
}

} // namespace

Port emit_port(const Image& image, const Program& program, const std::vector<NamedEntry>& routines,
               const std::map<std::string, Address>& globals, const PortOptions& options) {
    Port port{.names = std::make_shared<const Names>(image, program, routines, globals)};
    const Names& names = *port.names;
    port.sources["port.hpp"] = header_text(image, program, names, options.name);
    port.sources["port.cpp"] = contents_text(image, program, names, options.name);
    add_runtime(port.sources, options.name);

    auto groups = group_into_files(program, routines, options.routines_per_file);
    std::set<std::string> first_functions;
    for (std::vector<Address>& entries : groups) {
        std::erase_if(entries, [&](Address entry) { return options.users_functions.contains(names.function(entry)); });
        if (!entries.empty()) first_functions.insert(names.function(entries.front()));
    }
    const auto files = routine_files(first_functions, options.users_files);
    std::map<Address, std::optional<Script>> signatures;
    for (const NamedEntry& routine : routines) signatures.emplace(routine.address, routine.signature);
    FunctionWriter writer(image, program, names, options.annotate, options.control_words);
    for (const std::vector<Address>& entries : groups) {
        if (entries.empty()) continue;
        std::string text = fmt::format(
            "#include \"port.hpp\"\n#include \"runtime/lifted.hpp\"\n\nnamespace {} {{\nusing namespace podlift;\n\n",
            options.name);
        for (const Address entry : entries) {
            const std::string function = writer.text(program.functions.at(entry), signatures[entry],
                                                     hand_port_call(options.hand_ports, entry, options.name));
            // The heading is left out, since it changes with any callee. It has no brace.
            port.text_hashes[entry] = std::hash<std::string>()(function.substr(function.find('{')));
            text += function + "\n";
        }
        port.sources[files.at(names.function(entries.front()))] = text + "} // namespace " + options.name + "\n";
    }
    port.traps = writer.traps();
    std::ranges::stable_sort(port.traps, {}, &Trap::address);
    const auto repeats = std::ranges::unique(port.traps, {}, &Trap::address);
    port.traps.erase(repeats.begin(), repeats.end());
    return port;
}

bool is_cpp_file(const fs::path& path) {
    static const std::set<fs::path> extensions{".cpp", ".cc", ".cxx", ".hpp", ".hh",
                                               ".hxx", ".h",  ".inc", ".inl", ".tcc"};
    return extensions.contains(path.extension());
}

Sources read_port(const fs::path& folder) {
    if (!fs::is_regular_file(folder / "port.cpp")) {
        throw Error("{}: not a port: it has no port.cpp; `podlift lift -o DIR` writes one", folder.string());
    }
    for (const auto* part : {"runtime", "x87", "routines"}) {
        if (!fs::is_directory(folder / part))
            throw Error("{}: not a port: it has no folder {}/", folder.string(), part);
    }
    Sources sources;
    add_users_folder(sources, folder, "");
    sources.erase("main.cpp");
    return sources;
}

} // namespace podlift::lifter
