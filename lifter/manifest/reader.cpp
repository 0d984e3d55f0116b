#include <algorithm>
#include <array>
#include <bit>

#include "lifter/manifest/document.hpp"
#include "lifter/manifest/signature.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

namespace {

constexpr std::size_t max_lua_size = std::size_t{16} << 20;

u64 count(const Field& field) { return field.number(1, INT64_MAX); }

u32 size(const Field& field) { return static_cast<u32>(field.number(1, max_image_size)); }

std::vector<u16> control_words(const Field& field) {
    std::vector<u16> words;
    each_into(words, &Field::number<u16>)(field);
    if (words.empty()) field.fail("'control_words' needs at least one word");
    return words;
}

bool is_raw(const Field& field) {
    if (field.text() != "raw") field.fail("the only binary format to name is \"raw\"; PE and ELF files are recognised");
    return true;
}

std::vector<std::optional<u8>> byte_pattern(const Field& field) {
    const auto pattern = parse_byte_pattern(field.text());
    if (!pattern || pattern->empty()) field.fail("'{}' must be hex bytes such as \"8b 44 ?? 04\"", field.key());
    return *pattern;
}

void append_number(Bytes& bytes, auto number) {
    const auto parts = std::bit_cast<std::array<u8, sizeof number>>(number);
    bytes.insert(bytes.end(), parts.begin(), parts.end());
}

void append_value(Bytes& bytes, const Field& field) {
    constexpr std::size_t max_size = 0x10000;
    if (field.is_fraction()) field.fail("give the number's type, as in {{ float = 1.5 }} or {{ double = 1.5 }}");
    if (field.is_list()) {
        for (const Field& item : field.items()) append_value(bytes, item);
    } else if (field.is_table()) {
        const auto append_bytes = [&](const Bytes& more) { bytes.insert(bytes.end(), more.begin(), more.end()); };
        field.read({{"float", [&](const Field& each) { append_number(bytes, static_cast<float>(each.real())); }},
                    {"double", [&](const Field& each) { append_number(bytes, each.real()); }},
                    {"bytes", [&](const Field& each) { append_bytes(each.hex_bytes()); }},
                    {"zeros", [&](const Field& each) { append_bytes(Bytes(each.number(1, max_size))); }}});
        if (field.entries().size() != 1)
            field.fail("a value needs exactly one of 'float', 'double', 'bytes' and 'zeros'");
    } else {
        append_number(bytes, field.is_text() ? field.address() : field.dword());
    }
    if (bytes.size() > max_size) field.fail("a value is over the limit of {} KiB", max_size >> 10);
}

Bytes variable_value(const Field& field) {
    Bytes bytes;
    append_value(bytes, field);
    if (bytes.empty()) field.fail("'value' needs at least one item");
    return bytes;
}

u32 heap_size(const Field& field) {
    constexpr u64 mebibyte = 1 << 20, largest = 2048;
    return static_cast<u32>(field.number(0, largest) * mebibyte);
}

BuildCheck build_check(const Field& table) {
    BuildCheck check;
    table.read({{"what", already_read},
                {"address", into(check.address, &Field::address)},
                {"bytes", into(check.bytes, byte_pattern)},
                {"size", into(check.size, size)},
                {"sha256", into(check.sha256, &Field::hash)},
                {"section", into(check.section, &Field::text)}});
    check.what = table.require("what").text();
    if (!check.bytes.empty() + check.sha256.has_value() + check.section.has_value() != 1) {
        table.fail("a check needs exactly one of 'bytes', 'sha256' and 'section'");
    }
    if (!check.section) table.require("address");
    if (check.sha256) table.require("size");
    if (!check.bytes.empty() && check.size) table.fail("a check with 'bytes' takes no 'size'");
    return check;
}

OtherBuild other_build(const Field& table) {
    OtherBuild build;
    table.read({{"name", already_read},
                {"sha256", into(build.sha256, &Field::hash)},
                {"file_size", into(build.file_size, count)},
                {"contains", into(build.contains, &Field::text)}});
    build.name = table.require("name").text();
    if (!build.sha256 && !build.file_size && build.contains.value_or("").empty()) {
        table.fail("another build needs 'sha256', 'file_size' or 'contains'");
    }
    return build;
}

KnownPatch known_patch(const Field& table) {
    KnownPatch patch;
    table.read({{"name", already_read},
                {"offset", into(patch.offset, &Field::number<u32>)},
                {"address", into(patch.address, &Field::address)},
                {"original", already_read},
                {"replacement", into(patch.replacement, &Field::hex_bytes)}});
    patch.name = table.require("name").text();
    if (!patch.address) table.require("offset");
    if (patch.address && table.find("offset")) table.fail("a patch has either an 'offset' or an 'address'");
    patch.original = table.require("original").hex_bytes();
    return patch;
}

StubEntry::Memory recorded_memory(const Field& table) {
    StubEntry::Memory memory;
    table.read({{"at", already_read}, {"size", already_read}, {"times", into(memory.times, &Field::location)}});
    memory.at = table.require("at").location();
    memory.size = size(table.require("size"));
    return memory;
}

void add_scratch(Scratch& scratch, const Field& item) {
    static const std::map<std::string, u32> flags{{"CF", 0x1},  {"PF", 0x4},   {"AF", 0x10},    {"ZF", 0x40},
                                                  {"SF", 0x80}, {"OF", 0x800}, {"flags", 0x8d5}};
    if (!item.is_text()) {
        item.read({{"address", already_read}, {"size", already_read}});
        const Scratch::Memory memory{item.require("address").address(), size(item.require("size"))};
        scratch.memory.push_back(memory);
        scratch.names.push_back(fmt::format("{} bytes at {:#x}", memory.size, memory.address));
        return;
    }
    const std::string& name = scratch.names.emplace_back(item.text());
    if (const auto flag = flags.find(name); flag != flags.end()) {
        scratch.flags |= flag->second;
    } else if (name == "x87_status") {
        scratch.x87_status = true;
    } else if (const auto location = parse_location(name); location && name != "esp" && name != "sp") {
        scratch.locations.push_back(*location);
    } else {
        item.fail(
            "'{}' cannot be scratch; name a register other than esp, a stack argument, a flag such as \"CF\", "
            "\"flags\", \"x87_status\", or {{ address = ..., size = ... }}",
            name);
    }
}

Scratch scratch_list(const Field& list) {
    Scratch scratch;
    for (const Field& item : list.items()) add_scratch(scratch, item);
    return scratch;
}

EquivalentFault equivalent_fault(const Field& table) {
    table.read({{"address", already_read}, {"fault", already_read}, {"reason", already_read}});
    EquivalentFault mark{table.require("address").address(), table.require("fault").text(),
                         table.require("reason").text(), table.line()};
    if (mark.reason.empty()) table.fail("an equivalent fault needs a reason");
    return mark;
}

class ManifestReader {
public:
    explicit ManifestReader(const std::filesystem::path& path) : document_(path) { manifest_.path = path; }

    Manifest read() {
        if (const auto routines = document_.root().find("routine")) {
            for (const Field& table : routines->entries()) routine_names_.push_back(table.key());
        }
        const auto each_entry = [this](void (ManifestReader::*reader)(const Field&)) {
            return [this, reader](const Field& table) {
                for (const Field& entry : table.entries()) (this->*reader)(entry);
            };
        };
        const auto hints = [this](const Field& table) { return read_hints(table, &manifest_.accepted_undefined); };
        document_.root().read({{"format", already_read},
                               {"globals", each_entry(&ManifestReader::read_global)},
                               {"binary", [this](const Field& table) { read_binary(table); }},
                               {"import", each_entry(&ManifestReader::read_import)},
                               {"code", into(manifest_.hints, hints)},
                               {"stub", each_entry(&ManifestReader::read_stub)},
                               {"routine", each_entry(&ManifestReader::read_routine)}});
        manifest_.globals = document_.globals;
        for (RoutineEntry& entry : manifest_.routines) {
            if (entry.enter_at && !entry.inputs) take_callers_cases(entry);
        }
        return std::move(manifest_);
    }

private:
    void read_global(const Field& field) {
        const Address address = field.address();
        document_.globals[field.key()] = address;
    }

    void read_import(const Field& table) {
        ImportStub& code = manifest_.load.stubs[table.key()];
        code.line = table.line();
        StubEntry recorded{.name = table.key(), .line = table.line(), .is_import = true};
        table.read(
            {{"returns", into(code.returns, &Field::dword)},
             {"pops", into(code.pops, &Field::number<u16>)},
             {"ship", into(code.ships, &Field::truth)},
             {"hand_port", into(recorded.hand_port, [this](const Field& file) { return beside_manifest(file); })},
             {"value", into(code.value, variable_value)},
             {"stack", into(recorded.stack, &Field::number<u8>)},
             {"memory", each_into(recorded.memory, recorded_memory)}});
        if (code.value) {
            if (table.entries().size() > 1)
                table.fail("an import with a 'value' is a variable, and takes no other key");
            return;
        }
        recorded.returns = code.returns;
        recorded.pops = code.pops;
        recorded.has_stack = table.find("stack").has_value();
        manifest_.imports.push_back(std::move(recorded));
    }

    void read_binary(const Field& table) {
        const auto path = [this](const Field& field) { return beside_manifest(field); };
        const auto read_files = [&](const Field& files) {
            for (const Field& file : files.entries()) manifest_.files[file.key()] = path(file);
        };
        table.read({{"sha256", into(manifest_.sha256, &Field::hash)},
                    {"name", into(manifest_.name, &Field::text)},
                    {"base", into(manifest_.load.base, &Field::address)},
                    {"heap_mib", into(manifest_.load.heap_size, heap_size)},
                    {"io_privilege", into(manifest_.load.has_io_privilege, &Field::truth)},
                    {"format", into(manifest_.load.raw, is_raw)},
                    {"lua", each_into(manifest_.libraries, [this](const Field& item) { return library(item); })},
                    {"files", read_files},
                    {"snapshot", into(manifest_.snapshot, path)},
                    {"recorded", into(manifest_.recorded, path)},
                    {"frames", into(manifest_.frames, &Field::script)},
                    {"control_words", into(defaults_.control_words, control_words)},
                    {"coverage", into(defaults_.coverage, &Field::percent)},
                    {"cases", into(defaults_.cases, count)},
                    {"search", into(defaults_.searches, &Field::truth)},
                    {"budget", into(defaults_.budget, count)},
                    {"check", each_into(manifest_.checks, build_check)},
                    {"other_build", each_into(manifest_.other_builds, other_build)},
                    {"patch", each_into(manifest_.patches, known_patch)}});
        defaults_.has_control_words = table.find("control_words").has_value();
        if (manifest_.load.raw) table.require("base");
    }

    std::filesystem::path beside_manifest(const Field& field) const {
        std::error_code ignored;
        return std::filesystem::canonical(manifest_.path, ignored).parent_path() / field.text();
    }

    Script library(const Field& field) {
        Script script{.file = beside_manifest(field)};
        try {
            script.text = normalise_text(read_file(script.file, max_lua_size));
        } catch (const Error& error) {
            field.fail("{}", error.what());
        }
        lua_size_ += script.text.size();
        if (lua_size_ > max_lua_size) field.fail("the Lua files are over the limit of {} MiB", max_lua_size >> 20);
        return script;
    }

    std::string routine_name(const Field& field, const std::string& name) const {
        if (std::ranges::count(routine_names_, name) == 0)
            field.fail("unknown routine '{}'{}", name, nearest_hint(name, routine_names_));
        return name;
    }

    void read_stub(const Field& table) {
        StubEntry stub{routine_name(table, table.key()), table.line()};
        table.read({{"returns", into(stub.returns, &Field::dword)},
                    {"pops", into(stub.pops, &Field::number<u16>)},
                    {"stack", into(stub.stack, &Field::number<u8>)},
                    {"memory", each_into(stub.memory, recorded_memory)}});
        manifest_.stubs.push_back(std::move(stub));
    }

    void read_routine(const Field& table) {
        RoutineEntry entry = defaults_;
        entry.name = table.key();
        entry.line = table.line();
        const auto routine = [this](const Field& field) { return routine_name(field, field.text()); };
        table.read({{"address", into(entry.address, &Field::address)},
                    {"symbol", into(entry.symbol, &Field::text)},
                    {"not_placed", into(entry.not_placed, &Field::text)},
                    {"cases", into(entry.cases, count)},
                    {"search", into(entry.searches, &Field::truth)},
                    {"coverage", into(entry.coverage, &Field::percent)},
                    {"budget", into(entry.budget, count)},
                    {"control_words", into(entry.control_words, control_words)},
                    {"faults", each_into(entry.faults, &Field::address)},
                    {"signature", into(entry.signature, &Field::script)},
                    {"setup", into(entry.setup, &Field::script)},
                    {"inputs", into(entry.inputs, &Field::script)},
                    {"groups", each_into(entry.groups, &Field::text)},
                    {"lift_only", into(entry.lift_only, &Field::text)},
                    {"guesses", each_into(entry.guesses, &Field::text)},
                    {"sha256", into(entry.sha256, &Field::hash)},
                    {"size", into(entry.size, size)},
                    {"enter_at", into(entry.enter_at, routine)},
                    {"stubs", each_into(entry.stubs, routine)},
                    {"uses", [&](const Field& list) { each_into(entry.uses.emplace(), &Field::location)(list); }},
                    {"pops", into(entry.pops, &Field::number<u16>)},
                    {"hand_port", into(entry.hand_port, [this](const Field& file) { return beside_manifest(file); })},
                    {"scratch", into(entry.scratch, scratch_list)},
                    {"equivalent", each_into(entry.equivalent, equivalent_fault)},
                    {"expect", each_into(entry.expect, [this](const Field& item) { return expectation(item); })}});
        entry.has_control_words |= table.find("control_words").has_value();
        if (entry.name.empty()) table.fail("a routine needs a name");
        if (entry.address && entry.symbol) table.fail("routine '{}' has both an 'address' and a 'symbol'", entry.name);
        if (!entry.address && !entry.symbol && !entry.not_placed) {
            table.fail("routine '{}' needs an 'address' or a 'symbol'", entry.name);
        }
        if (entry.sha256) table.require("size");
        if (entry.signature) parse_signature(*entry.signature);
        for (const std::string& name : entry.stubs) {
            if (name == entry.name || name == entry.enter_at)
                table.fail("routine '{}' cannot both run and stub '{}'", entry.name, name);
            if (manifest_.stub(name) == nullptr) manifest_.stubs.push_back({name, table.line()});
        }
        manifest_.routines.push_back(std::move(entry));
    }

    // The entry's own keys win. Expectations are about the caller, and stay with it.
    void take_callers_cases(RoutineEntry& entry) const {
        const RoutineEntry& caller = *manifest_.find(*entry.enter_at);
        const Field table = document_.root().require("routine").require(entry.name);
        entry.inputs = caller.inputs;
        if (!entry.setup) entry.setup = caller.setup;
        if (!table.find("cases")) entry.cases = caller.cases;
        if (!table.find("budget")) entry.budget = caller.budget;
        if (!table.find("control_words")) {
            entry.control_words = caller.control_words;
            entry.has_control_words = caller.has_control_words;
        }
        if (!table.find("faults")) entry.faults = caller.faults;
        if (!table.find("stubs")) {
            entry.stubs = caller.stubs;
            std::erase(entry.stubs, entry.name);
        }
        entry.guesses.insert(entry.guesses.end(), caller.guesses.begin(), caller.guesses.end());
    }

    Expectation expectation(const Field& table) const {
        using Kind = Expectation::Kind;
        Expectation expected{.line = table.line()};
        unsigned subjects = 0;
        const auto subject = [&](Kind kind) {
            return [&, kind](const Field& field) {
                ++subjects;
                expected.kind = kind;
                read_subject(field, expected);
            };
        };
        table.read({{"changed", subject(Kind::changed)},
                    {"reached", subject(Kind::reached)},
                    {"nonzero", subject(Kind::nonzero)},
                    {"faulted", subject(Kind::faulted)},
                    {"at_least", into(expected.at_least, &Field::percent)},
                    {"at_most", into(expected.at_most, &Field::percent)}});
        if (subjects != 1)
            table.fail("an expectation needs exactly one of 'changed', 'reached', 'nonzero' and 'faulted'");
        if (expected.at_least.value_or(0) > expected.at_most.value_or(100)) table.fail("'at_least' is above 'at_most'");
        return expected;
    }

    void read_subject(const Field& field, Expectation& expected) const {
        using Kind = Expectation::Kind;
        const bool is_place = expected.kind == Kind::reached || expected.kind == Kind::faulted;
        expected.name = is_place && !field.is_text() ? fmt::format("{:#x}", field.address()) : field.text();
        if (expected.kind == Kind::nonzero) {
            expected.location = field.location();
            if (expected.location.on_stack) field.fail("'nonzero' must name a register");
        } else if (expected.kind == Kind::reached && !document_.globals.contains(expected.name) &&
                   !expected.name.starts_with('0')) {
            routine_name(field, expected.name);
        } else if (is_place) {
            expected.address = field.address();
        }
    }

    Document document_;
    Manifest manifest_;
    RoutineEntry defaults_;
    std::vector<std::string> routine_names_;
    std::size_t lua_size_ = 0;
};

} // namespace

Manifest read_manifest(const std::filesystem::path& path) { return ManifestReader(path).read(); }

} // namespace podlift::lifter
