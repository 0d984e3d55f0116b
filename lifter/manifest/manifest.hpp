#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lifter/image/image.hpp"
#include "support/types.hpp"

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
    std::set<Address> patched;                    // bytes of code that change at run time
    std::set<Address> no_return;                  // routines that never come back
    std::map<Address, std::set<Bytes>> variants;  // other instructions that are written over the one at an address
    std::map<Address, Address> resumes;           // where a call comes back, if data follows it

    bool empty() const { return *this == CodeHints(); }
    void merge(const CodeHints& other);
    bool operator==(const CodeHints&) const = default;
};

// Where a routine takes a value from: a general register or a part of one, or a dword of its stack arguments.
struct Location {
    std::string name; // as written: "eax", "dl", "stack0"
    bool on_stack = false;
    unsigned number = 0; // the full register's encoding, or the dword's index: 0 is next to the return address
    unsigned shift = 0;  // 8 for ah, ch, dh and bh
    unsigned bits = 32;

    u32 mask() const { return ~u32{0} >> (32 - bits) << shift; }
    u32 extract(u32 dword) const { return (dword & mask()) >> shift; }
    bool operator==(const Location&) const = default;
};

std::optional<Location> parse_location(std::string_view name);

// Something that must be true of a share of the cases before their agreement counts as evidence.
struct Expectation {
    enum class Kind {
        changed, // the memory that Lua's `watch` gave this name; without a name, any but the stack
        reached, // the instruction at `address`, or the routine of this name
        nonzero, // the register at `location`, on return
        faulted, // the instruction at `address`
    };
    Kind kind = Kind::changed;
    std::string name;               // as written; an address in hex
    std::optional<Address> address; // for `reached`, absent if `name` is a routine's: locate that
    Location location;
    std::optional<double> at_least; // percent; with neither bound, it must happen in some case
    std::optional<double> at_most;
    int line = 0;
};

// One [stub.NAME] or [import.NAME] table: what runs in place of NAME, and what is recorded of each call.
struct StubEntry {
    // `size` bytes at the address in `at`, multiplied by the value of `times`.
    struct Memory {
        Location at;
        u32 size = 0;
        std::optional<Location> times;
    };
    std::string name;
    int line = 0;
    std::optional<u32> returns; // without it eax is kept
    u16 pops = 0;
    u32 stack = 0; // dwords of arguments to record
    std::vector<Memory> memory;
    bool is_import = false;
    std::optional<std::filesystem::path> hand_port; // an import's body
    bool has_stack = false; // the table gives `stack`; an import's is otherwise read off its callers
};

// One [[binary.check]]: a fact about the expected build. It has `bytes`, `sha256` or `section`.
struct BuildCheck {
    std::string what;
    std::optional<Address> address;
    std::vector<std::optional<u8>> bytes; // an absent byte matches any
    std::optional<u32> size;
    std::optional<std::string> sha256; // whole, or head...tail
    std::optional<std::string> section;
};

// One [[binary.other_build]]: a file is that build if any one of the given facts holds.
struct OtherBuild {
    std::string name;
    std::optional<std::string> sha256; // whole, or head...tail
    std::optional<u64> file_size;
    std::optional<std::string> contains;
};

// One [[binary.patch]]: a place where a copy may differ and still be the expected build.
struct KnownPatch {
    std::string name;
    u32 offset = 0; // in the file
    Bytes original;
    std::optional<Address> address;   // in a PE image, in place of the offset
    std::optional<Bytes> replacement; // if given, other bytes there are not this patch
};

// What a hand port of a routine need not reproduce.
struct Scratch {
    struct Memory {
        Address address = 0;
        u32 size = 0;
    };
    std::vector<std::string> names;  // of everything, for reports
    std::vector<Location> locations; // registers and stack arguments
    u32 flags = 0;                   // a mask of EFLAGS
    bool x87_status = false;
    std::vector<Memory> memory;
};

// A planted fault that no input can expose.
struct EquivalentFault {
    Address address = 0;
    std::string fault;
    std::string reason;
    int line = 0;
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
    std::vector<u16> control_words{windows_control_word};
    bool has_control_words = false; // the manifest gives them, so they do not depend on the binary's format
    bool searches = true;           // searched and direct cases follow the written ones
    std::set<Address> faults;       // instructions where a fault is a normal result
    std::optional<Script> setup;
    std::optional<Script> inputs;
    std::vector<std::string> groups;
    std::optional<std::string> lift_only; // why it cannot be fuzzed
    std::vector<std::string> guesses;
    std::optional<std::string> sha256; // of the `size` bytes at its address: whole, or head...tail
    std::optional<u32> size;
    std::optional<std::string> enter_at;       // where its cases start; with no inputs of its own, it takes that one's
    std::vector<std::string> stubs;            // routines; Manifest::stub describes each
    std::optional<std::vector<Location>> uses; // what it is said to read before writing
    std::optional<u16> pops;
    std::optional<Script> signature;
    std::vector<Expectation> expect;
    std::optional<std::filesystem::path> hand_port; // a source file or a shared library
    Scratch scratch;
    std::vector<EquivalentFault> equivalent;
    std::optional<std::string> not_placed; // why it has no address in this build
};

struct Manifest {
    std::filesystem::path path;
    std::filesystem::path learned_file; // if it is not to be beside the manifest
    std::optional<std::string> sha256;  // whole, or head...tail
    std::optional<std::string> name;    // of the expected build
    std::vector<BuildCheck> checks;
    std::vector<OtherBuild> other_builds;
    std::vector<KnownPatch> patches;
    LoadOptions load;
    std::map<std::string, Address> globals;
    CodeHints hints;
    std::set<Address> accepted_undefined; // instructions whose use of an undefined flag or value is known
    std::vector<Script> libraries;        // the files of [binary] lua, run before every set-up
    std::vector<RoutineEntry> routines;   // in the file's order
    std::vector<StubEntry> stubs;         // one for every routine that is named in a `stubs` list or has a table
    std::vector<StubEntry> imports;       // one for every [import.NAME] table that is not a variable's

    std::map<std::string, std::filesystem::path> files; // those that Lua's `file` reads, by their names
    std::optional<std::filesystem::path> snapshot;      // a dump of the running program
    std::optional<std::filesystem::path> recorded;      // a folder that `record` wrote
    std::optional<Script> frames;                       // Lua that tells `record` where a snapshot has its frames

    const RoutineEntry* find(std::string_view name) const;
    const StubEntry* stub(std::string_view name) const;

    // The routines and groups with these names, in the file's order; all if there are none.
    // Throws Error, with the nearest name, for an unknown one.
    std::vector<const RoutineEntry*> select(const std::vector<std::string>& names) const;

    bool accepts_hash(std::string_view hash) const;
};

// Whether a digest in lower-case hex is the one that `pattern` gives, whole or as head...tail.
bool hash_matches(std::string_view pattern, std::string_view hash);

// Throws Error with the file and line.
Manifest read_manifest(const std::filesystem::path& path);

// The entry's address in this image. Throws Error if it is not there.
Address locate(const RoutineEntry& entry, const Image& image);

// Fuzzing keeps what it learned about each binary beside the manifest: routines.toml has routines.learned.toml.
std::filesystem::path learned_path(const Manifest& manifest);
CodeHints read_learned(const Manifest& manifest, const Image& image);
// Adds to what the file holds.
void save_learned(const Manifest& manifest, const Image& image, const CodeHints& hints);

// The hints as lines that could be pasted into a manifest.
std::string to_manifest_text(const CodeHints& hints);

// A warning, with its line and the nearest name, for each [import.NAME] table that fits no import of the image.
std::vector<std::string> unused_import_tables(const Manifest& manifest, const Image& image);

} // namespace podlift::lifter
