#include "cli/command.hpp"

#include <fmt/format.h>
#include <fmt/ostream.h>
#include <fmt/ranges.h>
#include <boost/program_options.hpp>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "cli/file_checks.hpp"
#include "cli/terminal.hpp"
#include "support/spelling.hpp"

namespace podlift::cli {
namespace {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

// Every value is a list. Whether an option may be repeated depends on how the command reads it.
po::options_description options_of(const CommandSpec& command) {
    po::options_description options("Options", 110);
    for (const Option& option : command.options) {
        auto* const value = po::value<Words>();
        options.add_options()(
            option.name, option.value == nullptr ? value->zero_tokens() : value->value_name(option.value), option.help);
    }
    options.add_options()("help,h", "print this");
    return options;
}

std::vector<po::option> parse(const CommandSpec& command, const Words& words) {
    try {
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        return po::command_line_parser(words).options(options_of(command)).style(style).run().options;
    } catch (const po::error& error) {
        throw Error("{}; see `podlift {} --help`", error.what(), command.name);
    }
}

} // namespace

std::string Option::long_name() const { return {name, std::strcspn(name, ",")}; }

// Boost's own conversion reads no hex, and takes -1 for the highest number.
u64 parse_number(const std::string& option, const std::string& typed, Range range) {
    const bool is_hex = has_hex_prefix(typed);
    const char* const end = typed.data() + typed.size();
    u64 value = 0;
    const auto [stop, error] = std::from_chars(typed.data() + (is_hex ? 2 : 0), end, value, is_hex ? 16 : 10);
    if (error != std::errc() || stop != end || value < range.lowest || value > range.highest) {
        const bool lacks_prefix = !is_hex && stop != end && parse_hex(typed);
        throw Error("--{}: '{}' is not a number from {} to {:#x}{}", option, typed, range.lowest, range.highest,
                    lacks_prefix ? "; if it is hex, write 0x" + typed : "");
    }
    return value;
}

Arguments::Arguments(const CommandSpec& command, const Words& words) {
    for (const Option& option : command.options) known_.insert(option.long_name());
    std::vector<po::option> given = parse(command, words);
    // Help is given whatever is wrong with the other values.
    if (std::ranges::count(given, "help", &po::option::string_key) > 0) given = {{"help", {}}};
    for (const po::option& each : given) {
        if (each.string_key.empty()) continue;
        const auto option = std::ranges::find(command.options, each.string_key, &Option::long_name);
        Words& values = values_[each.string_key];
        for (const std::string& typed : each.value) {
            const Range* const range = std::get_if<Range>(&option->kind);
            values.push_back(range == nullptr ? typed : std::to_string(parse_number(each.string_key, typed, *range)));
        }
    }

    const Words positionals = po::collect_unrecognized(given, po::include_positional);
    auto next = positionals.begin();
    for (const std::string name : command.positionals) {
        if (next == positionals.end()) break;
        const auto last = name.ends_with("...") ? positionals.end() : next + 1;
        values_.emplace(name, Words(std::exchange(next, last), last));
    }
    if (next != positionals.end())
        throw Error("'{}' is one argument too many; see `podlift {} --help`", *next, command.name);
}

Words Arguments::all(const std::string& name) const { return has(name) ? values_.at(name) : Words(); }

std::optional<std::string> Arguments::text(const std::string& name) const {
    const Words values = all(name);
    if (values.size() > 1) throw Error("--{} is given more than once", name);
    return values.empty() ? std::nullopt : std::optional(values[0]);
}

std::string Arguments::required(const std::string& name) const {
    if (!has(name)) throw Error("--{} is required", name);
    return *text(name);
}

std::vector<u64> Arguments::numbers(const std::string& name) const {
    std::vector<u64> numbers;
    for (const std::string& value : all(name)) numbers.push_back(std::stoull(value));
    return numbers;
}

std::optional<u64> Arguments::number(const std::string& name) const {
    return has(name) ? std::optional<u64>(std::stoull(*text(name))) : std::nullopt;
}

std::string Arguments::choice(const std::string& name, const Words& words) const {
    const auto found = std::ranges::find(words, text(name).value_or(words[0]));
    if (found == words.end()) throw Error("--{}: '{}' is not one of {}", name, *text(name), fmt::join(words, ", "));
    return *found;
}

Words Arguments::words_for(const Words& names) const {
    Words words;
    for (const std::string& name : names) {
        if (has(name) && all(name).empty()) words.push_back("--" + name);
        for (const std::string& value : all(name)) words.insert(words.end(), {"--" + name, value});
    }
    return words;
}

Status run_command(const CommandSpec& command, const Words& words) {
    std::ranges::for_each(words, keep_on_one_line);
    const Arguments arguments(command, words);
    if (arguments.has("help")) {
        print(fmt::format("{}.\n\nUsage: podlift {} {} [options]\n\n{}\nExample:\n  {}\n", command.summary,
                          command.name, fmt::join(command.positionals, " "), fmt::streamed(options_of(command)),
                          command.example));
        return Status::success;
    }
    for (const char* name : command.positionals) {
        if (!arguments.has(name)) throw Error("{} is missing; see `podlift {} --help`", name, command.name);
    }
    check_files(command, arguments);
    return command.run(arguments);
}

} // namespace podlift::cli
