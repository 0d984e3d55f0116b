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

// Boost's own conversion reads no hex, and takes -1 for the highest number.
class NumbersValue : public po::typed_value<std::vector<u64>> {
public:
    explicit NumbersValue(const Option& option) : typed_value(nullptr), option_(option) { value_name(option.value); }

    void xparse(boost::any& numbers, const Words& typed) const override {
        if (numbers.empty()) numbers = std::vector<u64>();
        boost::any_cast<std::vector<u64>&>(numbers).push_back(
            parse_number(option_.long_name(), typed.at(0), std::get<Range>(option_.kind)));
    }

private:
    Option option_;
};

// Every value is a list. Whether an option may be repeated depends on how the command reads it.
po::value_semantic* value_of(const Option& option) {
    if (option.value == nullptr) return po::value<Words>()->zero_tokens();
    if (std::holds_alternative<Range>(option.kind)) return new NumbersValue(option);
    return po::value<Words>()->value_name(option.value);
}

po::options_description options_of(const CommandSpec& command) {
    po::options_description options("Options", 110);
    for (const Option& option : command.options) options.add_options()(option.name, value_of(option), option.help);
    options.add_options()("help,h", "print this");
    return options;
}

template <class Value>
std::optional<Value> only_one(const std::string& name, const std::vector<Value>& values) {
    if (values.size() > 1) throw Error("--{} is given more than once", name);
    return values.empty() ? std::nullopt : std::optional(values[0]);
}

} // namespace

std::string Option::long_name() const { return {name, std::strcspn(name, ",")}; }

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
    const po::options_description options = options_of(command);
    for (const Option& option : command.options) known_.insert(option.long_name());
    Words positionals;
    try {
        const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
        po::parsed_options parsed = po::command_line_parser(words).options(options).style(style).run();
        // Help is given whatever is wrong with the other values.
        if (std::ranges::count(parsed.options, "help", &po::option::string_key) > 0) parsed.options = {{"help", {}}};
        po::store(parsed, values_);
        positionals = po::collect_unrecognized(parsed.options, po::include_positional);
    } catch (const po::error& error) {
        throw Error("{}; see `podlift {} --help`", error.what(), command.name);
    }
    auto next = positionals.begin();
    for (const std::string name : command.positionals) {
        if (next == positionals.end()) break;
        const auto last = name.ends_with("...") ? positionals.end() : next + 1;
        values_.emplace(name, po::variable_value(Words(std::exchange(next, last), last), false));
    }
    if (next != positionals.end())
        throw Error("'{}' is one argument too many; see `podlift {} --help`", *next, command.name);
}

Words Arguments::all(const std::string& name) const {
    if (!has(name)) return {};
    if (values_[name].value().type() == typeid(Words)) return values_[name].as<Words>();
    Words spelled;
    for (const u64 number : numbers(name)) spelled.push_back(std::to_string(number));
    return spelled;
}

std::optional<std::string> Arguments::text(const std::string& name) const { return only_one(name, all(name)); }

std::string Arguments::required(const std::string& name) const {
    if (!has(name)) throw Error("--{} is required", name);
    return *text(name);
}

std::vector<u64> Arguments::numbers(const std::string& name) const {
    return has(name) ? values_[name].as<std::vector<u64>>() : std::vector<u64>();
}

std::optional<u64> Arguments::number(const std::string& name) const { return only_one(name, numbers(name)); }

std::optional<u64> Arguments::number(const std::string& name, u64 lowest, u64 highest) const {
    const auto typed = text(name);
    return typed ? std::optional(parse_number(name, *typed, {lowest, highest})) : std::nullopt;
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

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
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
