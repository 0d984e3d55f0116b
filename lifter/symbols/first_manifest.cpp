#include "lifter/symbols/first_manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "lifter/emit/names.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter {
namespace {

// What Microsoft's decoration of a C name says.
std::string convention_lines(const std::string& name) {
    const std::size_t at = name.rfind('@');
    u16 bytes = 0;
    if (at == 0 || at == std::string::npos ||
        std::from_chars(&name[at + 1], &name[name.size()], bytes).ptr != &name[name.size()] || at + 1 == name.size())
        return "";
    return name.starts_with('@') ? "# fastcall: the first two dwords are in ecx and edx\n"
                                 : fmt::format("pops = {} # stdcall\n", bytes);
}

} // namespace

FirstManifest first_manifest(const Image& image, const LoadOptions& load, std::vector<Symbol> symbols,
                             const std::vector<Symbol>& labels) {
    std::ranges::sort(symbols, {}, [](const Symbol& symbol) { return std::tie(symbol.address, symbol.name); });
    FirstManifest manifest;
    std::string globals, routines;
    std::set<std::string> taken;
    std::set<std::pair<Address, std::string>> listed;
    for (Symbol& symbol : symbols) {
        if (!listed.emplace(symbol.address, symbol.name).second) continue;
        symbol.name =
            symbol.code ? to_utf8(symbol.name) : to_identifier(symbol.name); // Lua must be able to say a global
        while (!taken.insert(symbol.name).second) symbol.name += fmt::format("_{:x}", symbol.address);
        if (symbol.code) {
            routines += fmt::format("\n[routine.{}]\naddress = {:#x}\n{}", toml_key(symbol.name), symbol.address,
                                    convention_lines(symbol.name));
            manifest.routines.push_back(symbol);
        } else {
            globals += fmt::format("{} = {:#x}\n", symbol.name, symbol.address);
            ++manifest.globals;
        }
    }
    if (!labels.empty()) routines += "\n# These lie where no routine is seen to begin, so they are taken for labels.\n";
    for (const Symbol& label : labels)
        routines += fmt::format("# {} = {:#x}\n", toml_string(to_utf8(label.name)), label.address);
    manifest.text = fmt::format(
        "# An entry without `inputs` gets automatic ones. `podlift inspect` shows what each routine takes.\n"
        "format = 1\n\n[binary]\nsha256 = \"{}\"\n{}{}\n[globals]\n{}{}",
        image.sha256, load.raw ? "format = \"raw\"\n" : "", load.base ? fmt::format("base = {:#x}\n", *load.base) : "",
        globals, routines);
    return manifest;
}

} // namespace podlift::lifter
