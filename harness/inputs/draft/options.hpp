#pragma once

#include <functional>
#include <optional>

#include "harness/cases/case.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::harness {

// What a routine that Lua's `call` ran has left behind.
struct SetupCallResult {
    Cpu cpu;
    std::vector<Patch> changes;
};

// Runs a routine as set-up. Throws Error unless it returns.
using CallRunner = std::function<SetupCallResult(const Case&, const lifter::RoutineEntry& callee)>;

class Snapshot;
struct ChoiceList;

struct GeneratorOptions {
    u64 seed = 1;
    std::optional<u16> control_word; // overrides the entry's
    // Tries the Lua without the real binary: `call` returns zero registers without running, `check` never fails,
    // and unmapped memory reads as 0 and ignores stores.
    bool dry_run = false;
    bool notes_junk = false;                   // fills in Case::junk
    const Snapshot* snapshot = nullptr;        // Every case lies on it.
    std::function<void(Address)> on_zero_read; // It is told where Lua reads a zero from the image.
    ChoiceList* choices = nullptr;             // It forces and records the draws of each case.
};

} // namespace podlift::harness
