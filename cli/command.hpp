#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"
#include "support/types.hpp"

namespace podlift::cli {

// The exit status.
enum class Status { success = 0, mismatch = 1, usage = 2, undecided = 3, interrupted = 130 };

// What a command does with the path that an option gives. Every positional argument is an input.
enum class FileUse { none, input, manifest, port, output, output_folder };

struct Option {
    const char* name;  // "long", or "long,s"
    const char* value; // how the help calls it; null for a switch
    const char* help;
    FileUse file = FileUse::none;

    std::string long_name() const;
};

// Decimal, or hex after 0x. Throws Error, with the option's name.
u64 parse_number(const std::string& option, const std::string& typed, u64 lowest, u64 highest);

// What the user typed. A value that does not fit throws Error, with the option's name.
class Arguments {
public:
    explicit Arguments(std::map<std::string, std::vector<std::string>> values) : values_(std::move(values)) {}

    bool has(const std::string& name) const { return values_.contains(name); }
    std::vector<std::string> all(const std::string& name) const;
    std::optional<std::string> text(const std::string& name) const;
    std::string required(const std::string& name) const;
    std::optional<u64> number(const std::string& name, u64 lowest, u64 highest) const;
    // One of the words; the first if the option is absent.
    std::string choice(const std::string& name, const std::vector<std::string>& words) const;

private:
    std::map<std::string, std::vector<std::string>> values_;
};

struct CommandSpec {
    const char* name;
    const char* summary;
    // Such as "BINARY", and read by that name. A last one that ends in "..." takes the rest.
    std::vector<const char*> positionals;
    std::vector<Option> options;
    const char* example;
    Status (*run)(const Arguments&);
};

std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second);

// Parses the words after the command's name, checks its files and runs it, or prints its help.
Status run_command(const CommandSpec& command, const std::vector<std::string>& words);

CommandSpec init_command();
CommandSpec lift_command();
CommandSpec upgrade_command();
CommandSpec fuzz_command();
CommandSpec bisect_command();
CommandSpec merge_command();
CommandSpec run_case_command();
CommandSpec inspect_command();
CommandSpec mutate_command();
CommandSpec depends_command();
CommandSpec export_command();
CommandSpec replay_command();
CommandSpec match_command();
CommandSpec cycles_command();
CommandSpec bench_command();
CommandSpec selftest_command();

} // namespace podlift::cli
