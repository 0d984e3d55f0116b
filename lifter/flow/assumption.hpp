#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// Something that a port or a verdict rests on, and that nothing has checked. docs/verdicts.md lists the kinds.
struct Assumption {
    std::string kind;
    std::string text; // it completes "it rests on ..."
    std::optional<Address> address;
    std::string name;
};

// What the code of these functions shows by itself: open pointers, patched opcodes, I/O ports, cpuid and rdtsc.
std::vector<Assumption> assumptions_in(const Image& image, const Program& program, const std::set<Address>& functions);

// Such as "x87 control words 0x27f, 0x37f".
std::string control_words_text(const std::set<u16>& words);

} // namespace podlift::lifter
