#pragma once

#include <array>
#include <map>
#include <optional>

#include "harness/engines/hand_code.hpp"
#include "harness/engines/space.hpp"
#include "lifter/flow/program.hpp"
#include "lifter/image/image.hpp"
#include "lifter/isa/operation.hpp"
#include "lifter/manifest/manifest.hpp"
#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

// The world around a guest, which is the same on every engine: no operating system, a flat model, one fixed CPU.
namespace podlift::harness {

struct Environment {
    const lifter::Image& image;
    std::map<Address, const lifter::StubEntry*> stubs; // of routines and of imports
    const lifter::Program* program = nullptr;          // what is foreseen; without it, everything is
    lifter::Heap heap;                                 // the image's, unless nothing that runs can allocate
    const ImportBodies* import_bodies = nullptr;       // these run in place of their imports' stubs
    const Snapshot* snapshot = nullptr;                // a case's set-up can lie on it

    const HandCode* body_at(Address address) const;
};

// What a stub was given.
struct RecordedCall {
    const lifter::StubEntry* stub = nullptr;
    std::array<u32, 8> registers{};
    std::vector<u32> stack;
    std::vector<Bytes> memory; // empty where it could not be read

    bool operator==(const RecordedCall&) const = default;
};

struct Interception {
    enum class Action {
        proceed, // the engine runs the instruction itself
        done,    // it has been carried out, and eip is past it
        stop,    // the run ends here with `outcome`
    };
    Action action = Action::proceed;
    Outcome outcome;
};

// Whether an oracle must ask `intercept` before it runs what is at this address.
bool is_intercepted(const Environment& environment, Address address,
                    const std::optional<lifter::Operation>& instruction);

Interception intercept(const Environment& environment, const std::optional<lifter::Operation>& instruction, Cpu& cpu,
                       Space& memory, std::vector<RecordedCall>& calls);

// Carries out cli, sti, in, out, ins or outs for an oracle, as a port does in Machine::access_port.
Interception run_with_io_privilege(const Environment& environment, const lifter::Operation& instruction, Cpu& cpu,
                                   Space& memory, std::vector<RecordedCall>& calls);

// A refused access to an import's address is the use of a variable that has no value, and any other is a memory fault.
Outcome tell_import_from_fault(const Environment& environment, Outcome outcome, Address eip);

// The import that a run has stopped in, or has used as a variable. Null for any other outcome.
const lifter::Import* import_that_stopped(const lifter::Image& image, const Outcome& outcome, Address eip);

// What the stub is given at its entry.
RecordedCall recorded_call(const lifter::StubEntry& stub, const Cpu& cpu, const Space& memory);

// Records the call, and returns from it.
Interception run_stub(const lifter::StubEntry& stub, Cpu& cpu, const Space& memory, std::vector<RecordedCall>& calls);

// The dword at this address, or 0 if it is not mapped.
u32 dword_or_zero(const Space& memory, Address address);

// Reads an argument. The CPU must stand at the routine's entry.
u32 value_at(const lifter::Location& location, const Cpu& cpu, const Space& memory);

} // namespace podlift::harness
