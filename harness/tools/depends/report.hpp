#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/report/html.hpp"
#include "harness/tools/depends/depends.hpp"

namespace podlift::harness {

// Fewer than half the cases could be studied.
bool is_inconclusive(const Dependencies& found);

std::string dependencies_text(const Subject& subject, const Routine& routine, const Dependencies& found);
nlohmann::ordered_json json_of(const Routine& routine, const Dependencies& found);

// A page without sections, and a routine's section for it.
html::Page dependencies_page(const Subject& subject);
html::Section dependencies_section(const Subject& subject, const Routine& routine, const Dependencies& found);

} // namespace podlift::harness
