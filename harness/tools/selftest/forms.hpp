#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lifter/isa/operation.hpp"

namespace podlift::harness::selftest {

enum class Family {
    moves,
    addressing,
    arithmetic,
    shifts,
    bits,
    conditions,
    strings,
    stack,
    segments,
    transfers,
    faults,
    x87,
    transcendental,
    mmx,
};

inline const std::vector<std::string> family_names{
    "moves", "addressing", "arithmetic", "shifts", "bits", "conditions",     "strings",
    "stack", "segments",   "transfers",  "faults", "x87",  "transcendental", "mmx"};

inline const std::string& name_of(Family family) { return family_names[static_cast<std::size_t>(family)]; }

// One instruction, with its registers, addressing mode and immediates chosen.
struct Form {
    explicit Form(Bytes encoding);

    Bytes bytes;
    std::optional<lifter::Operation> instruction; // empty for bytes that the processor refuses
    Family family = Family::faults;
};

// Every user-mode instruction of the Pentium, Pentium MMX and Pentium Pro, in each form that could lift differently.
// The list is the same in every run.
std::vector<Form> all_forms();

// The forms of one entry of the opcode map: an ordinary one, and those with high bytes, one register twice, esp, edge
// counts, lock, rep and unusual addresses. An alias that the encoder never picks has only the form that is given.
std::vector<Form> variants_of(const Form& entry);

} // namespace podlift::harness::selftest
