#include "harness/subject/source_files.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "lifter/emit/hand_ports.hpp"
#include "lifter/emit/port_sources.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace podlift::harness {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

// Finds the folders that the user's compiler flags add to the search for included files.
Paths folders_in_flags() {
    Paths folders;
    for (const char* variable : {"CXX", "CC", "CXXFLAGS", "CFLAGS"}) {
        const Command words = words_of(variable);
        for (std::size_t i = 0; i < words.size(); ++i) {
            for (const std::string flag : {"-I", "-iquote", "-isystem"}) {
                if (words[i] == flag && i + 1 < words.size()) folders.emplace_back(words[i + 1]);
                if (words[i] != flag && words[i].starts_with(flag)) folders.emplace_back(words[i].substr(flag.size()));
            }
        }
    }
    return folders;
}

// Any text in quotes or angle brackets may name a file, also in a #define that an #include uses.
void add_quoted(const std::string& line, Paths& names) {
    for (std::size_t start = line.find_first_of("\"<"); start != line.npos;) {
        const std::size_t end = line.find(line[start] == '<' ? '>' : '"', start + 1);
        if (end == line.npos) return;
        names.emplace_back(line.substr(start + 1, end - start - 1));
        start = line.find_first_of("\"<", end + 1);
    }
}

// Rust's `mod NAME;` stands for one of several files.
void add_modules(const std::string& line, const fs::path& file, Paths& names) {
    std::istringstream words(line);
    for (std::string word; words >> word;) {
        if (word != "mod" || !(words >> word)) continue;
        const std::string module = word.substr(0, word.find(';'));
        for (const fs::path& folder : {fs::path(), file.stem()})
            names.insert(names.end(), {folder / (module + ".rs"), folder / module / "mod.rs"});
    }
}

Paths names_in(const fs::path& file) {
    Paths names;
    if (file.extension() == ".so") return names;
    const bool is_rust = file.extension() == ".rs";
    std::istringstream lines(read_file(file));
    for (std::string line; std::getline(lines, line);) {
        const auto has = [&](const char* word) { return line.find(word) != line.npos; };
        if (has("include") || has("define") || has("embed") || (is_rust && has("path"))) add_quoted(line, names);
        if (is_rust) add_modules(line, file, names);
    }
    return names;
}

Paths with_included_files(const Paths& roots, const Paths& own_folders) {
    Paths folders = folders_in_flags();
    folders.insert(folders.begin(), own_folders.begin(), own_folders.end());
    Paths files;
    std::set<fs::path> seen;
    const auto add = [&](const fs::path& file) {
        std::error_code absent;
        if (fs::is_regular_file(file, absent) && seen.insert(fs::canonical(file)).second) files.push_back(file);
    };
    std::ranges::for_each(roots, add);
    for (std::size_t next = 0; next < files.size();) {
        const fs::path own_folder = files[next].parent_path();
        for (const fs::path& name : names_in(files[next++])) {
            add(own_folder / name);
            for (const fs::path& folder : folders) add(folder / name);
        }
    }
    return files;
}

} // namespace

Paths port_files(const fs::path& folder) {
    Paths roots{folder / "image.cpp"};
    for (const auto& [name, text] : lifter::read_port(folder)) roots.push_back(folder / name);
    for (const lifter::ShippedHandPort& each : lifter::shipped_hand_ports(folder))
        roots.push_back(folder / each.source);
    return with_included_files(roots, {folder});
}

Paths hand_port_files(const Paths& given, const lifter::Manifest& manifest) {
    Paths roots = given;
    for (const lifter::RoutineEntry& entry : manifest.routines) {
        if (entry.hand_port) roots.push_back(*entry.hand_port);
    }
    for (const lifter::StubEntry& import : manifest.imports) {
        if (import.hand_port) roots.push_back(*import.hand_port);
    }
    return with_included_files(roots, {});
}

} // namespace podlift::harness
