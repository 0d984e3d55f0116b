#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "lifter/image/image.hpp"
#include "lifter/isa/operation.hpp"
#include "lifter/manifest/manifest.hpp"

namespace podlift::lifter {

inline constexpr std::size_t max_instructions = 500'000;

// An address that control can reach.
struct Site {
    Address address = 0;
    std::optional<Operation> instruction; // empty if the bytes are unmapped or no instruction
    Flow flow = Flow::stop;               // a call that only pushes an address counts as a jump
    std::set<Address> targets;            // of a jump, branch, call or return, as far as they are known
    std::set<Address> tables;             // the jump tables that gave them
    bool continues = false;               // control can come to `after`
    bool is_open = false;                 // it may have targets that nothing here or in the manifest states
    bool patched_immediate = false;
    bool patched_displacement = false;

    // If other bytes are patched, the port chooses among this form and its variants by what memory holds.
    bool patched_opcode = false;
    std::vector<Site> variants;

    // A division whose error goes to the exception handlers has for `targets` the places where they resume.
    bool raises = false;

    // These are of a call.
    std::optional<Address> resumes; // where it comes back, if data follows it
    bool may_learn_resume = false;  // Nothing shows that it comes back to the next instruction, or elsewhere.
    bool may_be_passed = false;     // The callee may return to an earlier caller.
    u16 expected_pops = 0;          // the bytes of arguments that an unknown callee is to take off the stack

    // Where control comes to if it `continues`.
    Address after() const { return resumes.value_or(instruction->next()); }
    // This site and its variants.
    std::vector<const Site*> forms() const;

    // Where control can go next, if a call is taken as one step.
    std::set<Address> successors() const;
};

// A routine's use of the x87 stack, callees included, counted from its height at entry.
struct X87Depth {
    int inputs = 0;
    int peak = 0;
    int growth = 0;
};

struct Function {
    Address entry = 0;
    std::set<Address> body; // tails that several functions share are in each
    std::set<Address> callees;
    std::set<Address> tail_callees; // known entries that it jumps or runs into
    // Those of `callees` that no site names: it has an open pointer, and the code takes their addresses.
    std::set<Address> guessed_callees;
    bool returns = false;
    bool allocates = false; // it can come to one of podlift's bodies that need the heap

    bool has_x87 = false; // in its own body
    bool has_mmx = false;
    std::optional<X87Depth> x87_depth;   // empty unless it is the same on every path
    bool fast_x87 = false;               // It may keep the x87 stack in locals: with guards, if it has no depth.
    std::optional<Address> x87_obstacle; // If it uses the x87 and may not, this is the instruction that is the cause.
};

// The code that can be reached from some entries.
struct Program {
    std::map<Address, Site> sites;
    std::map<Address, Function> functions;

    const Site* find(Address address) const;

    // The function at `entry` and all that it calls or jumps to, directly or not.
    std::set<Address> call_tree(Address entry) const;
    // What it reaches without a call, tail jumps included.
    std::set<Address> own_instructions(Address entry) const;
    // What it reaches only through calls.
    std::set<Address> callee_instructions(Address entry) const;
};

// Follows control flow from `entries`. A jump to one of `boundaries` (other routines' entries) or to an export
// is a tail call. `hints` are the manifest's; `learned` ones add targets, but close no site.
// Throws Error past max_instructions.
Program recover_program(const Image& image, const std::set<Address>& entries, const std::set<Address>& boundaries,
                        const CodeHints& hints, const CodeHints& learned = {});

} // namespace podlift::lifter
