#pragma once

#include <string>

#include "lifter/analysis/interface.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

// The comment before a routine: what it takes, returns and clobbers. The manifest's signature goes before the code's.
std::string heading_of(const Function& function, const Interface& interface, const std::optional<Script>& signature);

} // namespace podlift::lifter
