#include "lifter/emit/entry_list.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>
#include <regex>
#include <sstream>

#include "support/files.hpp"

namespace podlift::lifter {
namespace {

constexpr auto rust_keywords =
    "Self abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen "
    "if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try "
    "type typeof unsafe unsized use virtual where while yield";

// C's keywords that C++ lacks, and what the standard headers of C define.
constexpr auto c_words =
    "restrict typeof_unqual complex imaginary noreturn size_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t "
    "uint64_t";

// What the entry points' own text uses, Rust's patterns, and the lower-case macros of Windows.
constexpr auto parameter_words =
    "process call outcome guest Some None Ok Err near far small interface pascal cdecl hyper";

// The port's C names are macros or functions, and capitals alone may be a macro of the host's.
std::string parameter_stem(const std::string& name, const std::string& port) {
    const std::string stem = to_identifier(name);
    if (stem.starts_with(port + "_") || stem.starts_with("podlift_")) return "the_" + stem;
    const bool has_lower_case = std::ranges::any_of(stem, [](unsigned char c) { return std::islower(c) != 0; });
    return has_lower_case ? stem : stem + "_";
}

Scope scope_of_c_header(const std::string& header, const std::string& port) {
    Scope scope(fmt::format("{} {}", cpp_keywords_and_macros(), c_words));
    const std::regex name(fmt::format(R"(\b{}_\w+)", port));
    for (std::sregex_iterator found(header.begin(), header.end(), name), end; found != end; ++found)
        scope.reserve(found->str());
    return scope;
}

} // namespace

Scope::Scope(std::string_view reserved) {
    std::istringstream words{std::string(reserved)};
    for (std::string word; words >> word;) reserve(word);
}

std::string Scope::take(const std::string& wanted) {
    const std::string stem = wanted.ends_with('_') ? wanted : wanted + "_";
    std::string identifier = taken_.contains(wanted) ? stem : wanted;
    for (int number = 2; taken_.contains(identifier); ++number) identifier = stem + std::to_string(number);
    reserve(identifier);
    return identifier;
}

// C has arguments and results in one list, so they share a scope.
Signature with_safe_names(Signature signature, const std::string& port) {
    Scope scope(fmt::format("{} {} {} {}", cpp_keywords_and_macros(), c_words, rust_keywords, parameter_words));
    for (auto* parameters : {&signature.arguments, &signature.results}) {
        for (Parameter& parameter : *parameters)
            parameter.name = scope.take(parameter.name.empty() ? "result" : parameter_stem(parameter.name, port));
    }
    return signature;
}

EntryList list_entries(const Manifest& manifest, const Names& names, const std::string& port,
                       const std::string& c_header) {
    Scope c = scope_of_c_header(c_header, port);
    Scope cpp;
    Scope rust_routines(rust_keywords);
    Scope rust_globals(rust_keywords);
    const auto exported = [&](const Names::Name& name, Scope& rust) {
        const std::string stem = to_identifier(name.original);
        cpp.reserve(name.identifier);
        return ExportedName{name.address, name.identifier, c.take(port + "_" + stem), rust.take(stem)};
    };

    // What the user has named goes first, so that an unlisted callee never takes its name.
    EntryList list{port};
    for (const auto& [address, name] : names.functions()) {
        const RoutineEntry* entry = manifest.find(name.original);
        if (entry == nullptr) continue;
        list.routines.push_back({exported(name, rust_routines)});
        if (entry->signature)
            list.routines.back().signature = with_safe_names(parse_signature(*entry->signature), port);
    }
    for (const auto& [address, name] : names.globals()) list.globals.push_back(exported(name, rust_globals));
    for (const auto& [address, name] : names.functions()) {
        if (manifest.find(name.original) == nullptr) list.routines.push_back({exported(name, rust_routines)});
    }

    const auto with_suffix = [](const std::string& name, const char* suffix) {
        return name + (name.ends_with('_') ? "" : "_") + suffix;
    };
    for (ExportedRoutine& routine : list.routines) {
        routine.c_address = c.take(with_suffix(routine.name.c, "address"));
        if (routine.signature && routine.signature->results.size() > 1)
            routine.cpp_results = cpp.take(with_suffix(routine.name.cpp, "results"));
    }
    return list;
}

std::string fill_template(const std::string& name, const std::map<std::string, std::string>& values) {
    std::string text = read_file(data_dir() / "runtime" / "interface" / (name + ".in"));
    for (const auto& [key, value] : values) boost::replace_all(text, "@" + key + "@", value);
    return text;
}

} // namespace podlift::lifter
