#include "lifter/manifest/import_keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "lifter/manifest/toml_text.hpp"
#include "support/spelling.hpp"

namespace podlift::lifter {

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
