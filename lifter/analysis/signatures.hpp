#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifter/analysis/interface.hpp"
#include "lifter/manifest/signature.hpp"

// Signatures, held against what a routine's code shows. `x87` is empty if its use of that stack is not static.
namespace podlift::lifter {

// The bytes that a location in a register has.
RegisterBytes bytes_of(const Location& location);

// The registers among `reads` that may hold arguments. A routine that has loaded only the low byte or word of a
// register often reads the stale bits above as well, and those are left out.
RegisterBytes without_stale_bytes(RegisterBytes reads);

// The code shows locations and widths. The names, and which integers are signed or pointers, are the user's to give.
Signature propose_signature(const Interface& interface, const std::optional<X87Depth>& x87);

// The registers that it may change, but for esp and those that hold its results.
RegisterBytes clobbered(const Interface& interface, const Signature& signature);

// Each is a clause such as "it reads ebx, which holds no argument".
std::vector<std::string> contradictions(const Signature& signature, const Interface& interface,
                                        const std::optional<X87Depth>& x87);

} // namespace podlift::lifter
