#include "lifter/manifest/manifest.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>

#include "lifter/manifest/toml_text.hpp"
#include "support/addresses.hpp"
#include "support/error.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

std::optional<Location> parse_location(std::string_view name) {
    // The registers are in the order of their encoding.
    static constexpr std::string_view words[] = {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"};
    static constexpr std::string_view bytes[] = {"al", "cl", "dl", "bl", "ah", "ch", "dh", "bh"};
    const auto in_register = [&](unsigned number, unsigned shift, unsigned bits) {
        return Location{std::string(name), false, number, shift, bits};
    };
    for (unsigned i = 0; i < 8; ++i) {
        if (name.starts_with('e') && name.substr(1) == words[i]) return in_register(i, 0, 32);
        if (name == words[i]) return in_register(i, 0, 16);
        if (name == bytes[i]) return in_register(i % 4, i / 4 * 8, 8);
    }
    if (!name.starts_with("stack")) return std::nullopt;
    u16 index = 0;
    const auto [end, error] = std::from_chars(name.data() + 5, name.data() + name.size(), index);
    if (error != std::errc() || end != name.data() + name.size()) return std::nullopt;
    return Location{std::string(name), true, index};
}

const RoutineEntry* Manifest::find(std::string_view name) const {
    const auto found = std::ranges::find(routines, name, &RoutineEntry::name);
    return found == routines.end() ? nullptr : &*found;
}

const StubEntry* Manifest::stub(std::string_view name) const {
    const auto found = std::ranges::find(stubs, name, &StubEntry::name);
    return found == stubs.end() ? nullptr : &*found;
}

std::vector<const RoutineEntry*> Manifest::select(const std::vector<std::string>& names) const {
    std::vector<const RoutineEntry*> selected;
    std::vector<std::string> known;
    const auto wanted = [&](const std::string& name) { return std::ranges::find(names, name) != names.end(); };
    for (const RoutineEntry& entry : routines) {
        if (names.empty() || wanted(entry.name) || std::ranges::any_of(entry.groups, wanted))
            selected.push_back(&entry);
        known.push_back(entry.name);
        known.insert(known.end(), entry.groups.begin(), entry.groups.end());
    }
    for (const std::string& name : names) {
        if (std::ranges::find(known, name) != known.end()) continue;
        throw Error("{}: unknown routine or group '{}'{}", path.string(), name, nearest_hint(name, known));
    }
    return selected;
}

bool hash_matches(std::string_view pattern, std::string_view hash) {
    const std::size_t dots = pattern.find("...");
    if (dots == std::string_view::npos) return pattern == hash;
    return hash.starts_with(pattern.substr(0, dots)) && hash.ends_with(pattern.substr(dots + 3));
}

bool Manifest::accepts_hash(std::string_view hash) const { return !sha256 || hash_matches(*sha256, hash); }

namespace {

Address find_symbol(const std::string& name, const Image& image) {
    const auto labelled = address_in_label(name);
    if (labelled && std::ranges::count(image.symbols, name, &Symbol::name) == 0) return *labelled;
    return image.resolve_symbol(name);
}

} // namespace

Address locate(const RoutineEntry& entry, const Image& image) {
    if (entry.not_placed) throw Error("routine '{}' has no address in this build: {}", entry.name, *entry.not_placed);
    const Address address = entry.address ? *entry.address : find_symbol(entry.symbol.value_or(entry.name), image);
    if (image.bytes_at(address).empty()) {
        const auto meant = image_address_lacking_prefix(address, image);
        throw Error("{}: {:#x}, the address of routine '{}', is outside the image{}", image.path.string(), address,
                    entry.name, meant ? fmt::format("; {} is read as decimal, so write {:#x}", address, *meant) : "");
    }
    return address;
}

std::vector<std::string> unused_import_tables(const Manifest& manifest, const Image& image) {
    std::vector<std::string> names = image.variables, keys, warnings;
    std::ranges::transform(image.imports, std::back_inserter(names), &Import::name);
    std::ranges::transform(names, std::back_inserter(keys), toml_key);
    for (const auto& [name, table] : manifest.load.stubs) {
        if (std::ranges::find(names, name) != names.end()) continue;
        warnings.push_back(fmt::format("{}:{}: [import.{}] has no effect, since {} imports {}", manifest.path.string(),
                                       table.line, toml_key(name), image.path.string(),
                                       keys.empty() ? "nothing" : "no such name" + nearest_hint(toml_key(name), keys)));
    }
    return warnings;
}

} // namespace podlift::lifter
