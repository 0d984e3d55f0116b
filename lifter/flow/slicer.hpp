#pragma once

#include <set>
#include <vector>

#include "lifter/flow/code_view.hpp"
#include "lifter/flow/formula.hpp"

namespace podlift::lifter {

// Works backwards from an indirect or patched transfer to the constants and tables behind its target, and gives a
// formula for each way in which that is computed. Where it cannot tell, the formula is a bare index.
// A plain return has no formula, or only the return address.
std::vector<Formula> target_formulas(const Image& image, const CodeView& code, const Operation& transfer);

// The constants that a store is seen to write. There may be more.
std::set<u32> stored_constants(const Image& image, const CodeView& code, const DirectStore& store);

} // namespace podlift::lifter
