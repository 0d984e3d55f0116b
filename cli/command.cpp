#include "cli/command.hpp"

#include <fmt/format.h>
#include <boost/program_options.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sstream>

#include "cli/file_checks.hpp"
#include "cli/terminal.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

void print_help(const CommandSpec& command, const po::options_description& options) {
    std::ostringstream text;
    text << fmt::format("{}.\n\nUsage: podlift {} {} [options]\n\n", command.summary, command.name,
                        fmt::join(command.positionals, " "))
         << options << "\nExample:\n  " << command.example << "\n";
    print(text.str());
}

} // namespace

std::string Option::long_name() const { return {name, std::strcspn(name, ",")}; }

u64 parse_number(const std::string& option, const std::string& typed, u64 lowest, u64 highest) {
    const bool is_hex = has_hex_prefix(typed);
    const char* const end = typed.data() + typed.size();
    u64 value = 0;
    const auto [stop, error] = std::from_chars(typed.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
    if (error != std::errc() || stop != end || value < lowest || value > highest) {
        throw Error("--{}: '{}' is not a number from {} to {:#x}", option, typed, lowest, highest);
    }
    return value;
}

Words Arguments::all(const std::string& name) const { return has(name) ? values_.at(name) : Words(); }

std::optional<std::string> Arguments::text(const std::string& name) const {
    if (!has(name)) return std::nullopt;
    if (values_.at(name).size() > 1) throw Error("--{} is given more than once", name);
    return values_.at(name).at(0);
}

std::string Arguments::required(const std::string& name) const {
    if (!has(name)) throw Error("--{} is required", name);
    return *text(name);
}

std::optional<u64> Arguments::number(const std::string& name, u64 lowest, u64 highest) const {
    const auto typed = text(name);
    return typed ? std::optional(parse_number(name, *typed, lowest, highest)) : std::nullopt;
}

std::string Arguments::choice(const std::string& name, const Words& words) const {
    const auto found = std::ranges::find(words, text(name).value_or(words[0]));
    if (found == words.end()) throw Error("--{}: '{}' is not one of {}", name, *text(name), fmt::join(words, ", "));
    return *found;
}

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Status run_command(const CommandSpec& command, const Words& words) {
    po::options_description shown("Options", 110);
    for (const Option& option : command.options) {
        if (option.value == nullptr) shown.add_options()(option.name, option.help);
        if (option.value != nullptr)
            shown.add_options()(option.name, po::value<std::string>()->value_name(option.value), option.help);
    }
    shown.add_options()("help,h", "print this");

    std::map<std::string, Words> values;
    Words positionals;
    try {
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        for (const po::option& option : po::command_line_parser(words).options(shown).style(style).run().options) {
            Words& list = option.position_key >= 0 ? positionals : values[option.string_key];
            list.insert(list.end(), option.value.begin(), option.value.end());
        }
    } catch (const po::error& error) {
        throw Error("{}; see `podlift {} --help`", error.what(), command.name);
    }
    if (values.contains("help")) {
        print_help(command, shown);
        return Status::success;
    }

    auto next = positionals.begin();
    for (const std::string name : command.positionals) {
        if (next == positionals.end()) throw Error("{} is missing; see `podlift {} --help`", name, command.name);
        const auto last = name.ends_with("...") ? positionals.end() : next + 1;
        values[name] = {std::exchange(next, last), last};
    }
    if (next != positionals.end())
        throw Error("'{}' is one argument too many; see `podlift {} --help`", *next, command.name);
    const Arguments arguments(std::move(values));
    check_files(command, arguments);
    return command.run(arguments);
}

} // namespace podlift::cli
