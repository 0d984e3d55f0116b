#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lifter/image/image.hpp"
#include "lifter/support/types.hpp"

namespace podlift::lifter {

// Lua text and where it stands, so that its errors can give the file's own line.
struct Script {
    std::string text;
    std::string file;
    int first_line = 1;
};

// What static analysis cannot find: the manifest's [code] table, and what fuzzing has learned.
struct CodeHints {
    std::map<Address, std::set<Address>> targets; // where an indirect jump, call or return may go
    std::set<Address> patched;                    // bytes, of immediates or displacements, that change at run time
    std::set<Address> no_return;                  // routines that never come back

    bool empty() const { return targets.empty() && patched.empty() && no_return.empty(); }
    void merge(const CodeHints& other);
    bool operator==(const CodeHints&) const = default;
};

// One [routine.NAME] table, with the defaults of [binary] filled in.
struct RoutineEntry {
    std::string name;
    int line = 0;
    std::optional<Address> address;
    std::optional<std::string> symbol;
    u64 cases = 1000;
    double coverage = 60;    // percent
    u64 budget = 10'000'000; // instructions in one case
    std::vector<u16> control_words{0x27f};
    std::set<Address> faults; // instructions where a fault is a normal result
    std::optional<Script> setup;
    std::optional<Script> inputs;
    std::vector<std::string> groups;
    std::optional<std::string> lift_only; // why it cannot be fuzzed
};

struct Manifest {
    std::filesystem::path path;
    std::optional<std::string> sha256; // whole, or head...tail
    LoadOptions load;
    std::map<std::string, Address> globals;
    CodeHints hints;
    std::vector<Script> libraries;      // the files of [binary] lua, run before every set-up
    std::vector<RoutineEntry> routines; // in the file's order

    const RoutineEntry* find(std::string_view name) const;

    // The routines and groups with these names, in the file's order; all if there are none.
    // Throws Error, with the nearest name, for an unknown one.
    std::vector<const RoutineEntry*> select(const std::vector<std::string>& names) const;

    bool accepts_hash(std::string_view hash) const;
};

// Throws Error with the file and line.
Manifest read_manifest(const std::filesystem::path& path);

// The entry's address in this image. Throws Error if it is not there.
Address locate(const RoutineEntry& entry, const Image& image);

// Fuzzing keeps what it learned about each binary beside the manifest: routines.toml has routines.learned.toml.
std::filesystem::path learned_path(const Manifest& manifest);
CodeHints read_learned(const Manifest& manifest, const Image& image);
void save_learned(const Manifest& manifest, const Image& image, const CodeHints& hints);

// The hints as lines that could be pasted into a manifest.
std::string to_manifest_text(const CodeHints& hints);

} // namespace podlift::lifter
