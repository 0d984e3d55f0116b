#include "lifter/emit/existing_port.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "lifter/emit/build_files.hpp"
#include "lifter/emit/port_name.hpp"
#include "lifter/emit/written_text.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/sha256.hpp"

namespace podlift::lifter {
namespace {

namespace fs = std::filesystem;

bool is_routine_file(const std::string& name) { return name.starts_with("routines/"); }
bool is_runtime_file(const std::string& name) { return name.starts_with("runtime/") || name.starts_with("x87/"); }

std::vector<ExistingPort::Function> read_table(const std::string& text) {
    std::vector<ExistingPort::Function> functions;
    for (const Groups& row : find_in_lines(text, "::", R"re(^\s*\{(0x[0-9a-f]+), "([^"]*)", \w+::(\w+))re"))
        functions.push_back(
            {static_cast<Address>(std::strtoul(row[1].c_str(), nullptr, 0)), from_literal(row[2]), row[3]});
    return functions;
}

// The names in `void NAME(Machine& machine) {`, however that is laid out or qualified.
std::set<std::string> functions_defined_in(const std::vector<std::string>& words) {
    std::set<std::string> names;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (*word != "(" || word == words.begin()) continue;
        const auto close = std::find(word, words.end(), ")");
        const auto body =
            std::find_if(close, words.end(), [](const std::string& each) { return each == "{" || each == ";"; });
        if (body != words.end() && *body == "{" && std::find(word, close, "Machine") != close) names.insert(word[-1]);
    }
    return names;
}

// The texts of the functions that only stop at an import or are its stub, if they are as `lift` wrote them. The
// disassembly beside a stub shows that nobody has changed its numbers.
std::vector<std::string> stops_at_imports(const std::string& text) {
    constexpr std::size_t longest = 600;
    static const std::regex as_lifted(
        R"(void import_\w+\(Machine& machine\) \{\n    PODLIFT_LOCALS\(machine\);\n\n    at\(0x\w+\); )"
        R"((stop\(Reason::import\); +// the import .*|eax = (0x)?(\w+); +// mov eax, 0x\3)\n)"
        R"((    at\(0x\w+\); return cpu\.ret\(\w*\); +// ret.*\n)?\}\n\n)");
    std::vector<std::string> functions;
    for (std::size_t at = 0; (at = text.find("\nvoid import_", at)) != std::string::npos;) {
        const std::string rest = text.substr(++at, longest);
        std::smatch found;
        if (std::regex_search(rest, found, as_lifted, std::regex_constants::match_continuous))
            functions.push_back(found[0]);
    }
    return functions;
}

} // namespace

ExistingPort::ExistingPort(const fs::path& folder)
    : folder_(folder),
      sources_(read_port(folder)),
      record_(read_record(folder)),
      unedited_(unedited_files(folder)),
      name_(name_of_port(folder)),
      functions_(read_table(sources_.at("port.cpp"))) {
    if (functions_.empty()) {
        throw Error("{}: its table of routines is not as `lift` wrote it, so it does not tell what the port has",
                    (folder / "port.cpp").string());
    }
    if (sources_.contains("image.cpp")) image_ = read_image_text(sources_.at("image.cpp"));
    for (const auto& [name, text] : sources_) {
        const bool is_table = name == "port.hpp" || name == "port.cpp" || name == "image.cpp";
        if (unedited_.contains(name) || is_table || is_runtime_file(name)) continue;
        if (is_routine_file(name) || !record_.contains(name)) users_code_[name] = words_of_code(text);
    }
}

Sources ExistingPort::drop_outdated_stops(const Sources& lifted_now) {
    const auto is_still_written = [&](const std::string& function) {
        return std::ranges::any_of(lifted_now,
                                   [&](const auto& file) { return file.second.find(function) != std::string::npos; });
    };
    Sources changed;
    for (auto& [name, words] : users_code_) {
        if (!is_routine_file(name)) continue;
        std::string& text = sources_.at(name);
        for (const std::string& function : stops_at_imports(text)) {
            if (is_still_written(function)) continue;
            changed[name] = text.erase(text.find(function), function.size());
            words = words_of_code(text);
        }
    }
    return changed;
}

void ExistingPort::leave_users_work_out(PortOptions& options) const {
    for (const auto& [name, words] : users_code_) {
        options.users_files.insert(name);
        options.users_functions.merge(functions_defined_in(words));
    }
    // While podlift's own file has a function, another of that name is in a draft, a backup or another namespace.
    for (const auto& [name, text] : sources_) {
        if (!is_routine_file(name) || !unedited_.contains(name)) continue;
        for (const Groups& found : find_in_lines(text, "(Machine&", R"(^void (\w+)\(Machine&.*\{)"))
            options.users_functions.erase(found[1]);
    }
}

bool ExistingPort::was_written_as(const std::string& file, const std::string& text) const {
    const auto [first, last] = record_.equal_range(file);
    return std::any_of(first, last, [hash = sha256(text)](const auto& row) { return row.second == hash; });
}

std::set<std::string> ExistingPort::files_to_keep(const Sources& renewed) const {
    std::set<std::string> kept;
    for (const auto& [name, words] : users_code_) {
        if (is_routine_file(name)) kept.insert(name);
    }
    for (const auto& [name, text] : renewed) {
        if (unedited_.contains(name) || !fs::is_regular_file(folder_ / name) || is_runtime_file(name)) continue;
        if (read_file(folder_ / name) == text) continue;
        if (name == cmake_lists_name || was_written_as(name, text)) kept.insert(name);
    }
    return kept;
}

std::vector<std::string> ExistingPort::edited_from_other_text(const Sources& lifted_now) const {
    std::vector<std::string> files;
    for (const auto& [name, words] : users_code_) {
        if (record_.contains(name) && lifted_now.contains(name) && !was_written_as(name, lifted_now.at(name)))
            files.push_back(name);
    }
    return files;
}

void ExistingPort::check_fit(const Sources& renewed) const {
    check_no_clash(renewed);
    check_no_name_is_lost(renewed);
}

// Without a record nothing tells whose a file is, and a copy is kept of each that is replaced.
void ExistingPort::check_no_clash(const Sources& renewed) const {
    if (record_.empty()) return;
    for (const auto& [name, text] : renewed) {
        if (record_.contains(name) || !fs::exists(folder_ / name) || read_file(folder_ / name) == text) continue;
        throw Error("{}: this file is yours, but a port now has one of that name; nothing was written. Rename it first",
                    (folder_ / name).string());
    }
}

void ExistingPort::check_no_name_is_lost(const Sources& renewed) const {
    std::set<std::string> lost;
    for (const Function& function : functions_) lost.insert(function.identifier);
    if (sources_.contains("port.hpp")) {
        for (const Groups& found : find_in_lines(sources_.at("port.hpp"), "Address", R"(podlift::Address (\w+) =)"))
            lost.insert(found[1]);
    }
    for (const std::string& word : words_of_code(renewed.at("port.hpp"))) lost.erase(word);
    for (const auto& [name, words] : users_code_) {
        const auto used = std::ranges::find_if(words, [&](const std::string& word) { return lost.contains(word); });
        if (!is_routine_file(name) || used == words.end()) continue;
        throw Error(
            "{}: it uses '{}', which port.hpp would no longer declare; nothing was written. "
            "Give the manifest that name again, or change it in the file",
            (folder_ / name).string(), *used);
    }
}

} // namespace podlift::lifter
