#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "support/error.hpp"
#include "support/types.hpp"

namespace podlift::cli {

// The numbers are the exit statuses.
enum class Status { success = 0, mismatch = 1, usage = 2, undecided = 3, interrupted = 130 };

// An option that gives a path says what the command does with it. Every positional argument is an input.
enum class FileUse { none, input, input_folder, manifest, port, output, output_folder };

// An option that gives a number says which it may be.
struct Range {
    u64 lowest, highest;
};

struct Option {
    const char* name;  // The form is "long", or "long,s".
    const char* value; // The help calls the value by this word. A switch has null.
    const char* help;
    std::variant<FileUse, Range> kind = FileUse::none;

    std::string long_name() const;
    FileUse file() const { return std::holds_alternative<FileUse>(kind) ? std::get<FileUse>(kind) : FileUse::none; }
};

// Reads decimal, or hex after 0x. Throws Error, with the option's name.
u64 parse_number(const std::string& option, const std::string& typed, Range range);

struct CommandSpec;

// Holds what the user typed. A value that does not fit throws Error, with the option's name.
class Arguments {
public:
    // Throws Error, which points to the command's help.
    Arguments(const CommandSpec& command, const std::vector<std::string>& words);

    // Takes over the options and positional arguments that only `other` has.
    void add(const Arguments& other) {
        values_.insert(other.values_.begin(), other.values_.end());
        known_.insert(other.known_.begin(), other.known_.end());
    }

    // Whether the command has such an option at all.
    bool can_have(const std::string& name) const { return known_.contains(name); }
    bool has(const std::string& name) const { return values_.contains(name); }
    std::vector<std::string> all(const std::string& name) const;
    std::optional<std::string> text(const std::string& name) const;
    std::string required(const std::string& name) const;
    // Only an option that has a Range gives numbers.
    std::vector<u64> numbers(const std::string& name) const;
    std::optional<u64> number(const std::string& name) const;
    // Gives one of the words, and the first if the option is absent.
    std::string choice(const std::string& name, const std::vector<std::string>& words) const;

    // Spells these options out again, for another command line.
    std::vector<std::string> words_for(const std::vector<std::string>& names) const;

private:
    std::map<std::string, std::vector<std::string>> values_; // Numbers have been checked, and are in decimal.
    std::set<std::string> known_;
};

struct CommandSpec {
    const char* name;
    const char* summary;
    // A positional argument is read by its name, such as "BINARY". A last one that ends in "..." takes the rest.
    std::vector<const char*> positionals;
    std::vector<Option> options;
    const char* example;
    Status (*run)(const Arguments&);
};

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
CommandSpec record_command();
CommandSpec replay_command();
CommandSpec match_command();
CommandSpec cycles_command();
CommandSpec bench_command();
CommandSpec selftest_command();
CommandSpec skeleton_command();

} // namespace podlift::cli
