#pragma once

#include <functional>
#include <string>

#include "harness/engines/x87_step.hpp"
#include "harness/subject/subject.hpp"
#include "harness/trace/comparison.hpp"
#include "lifter/analysis/known_bits.hpp"
#include "lifter/analysis/liveness.hpp"

namespace podlift::harness {

using lifter::KnownBits;

// What one instruction works on.
struct TamperedState {
    Cpu cpu;
    X87Step::Operand operand{}; // the bytes of its memory operand
    bool overflows = false;     // it ends in a divide fault
};

// A change to what one instruction does. It has `mislead` or `alter`.
struct Tamper {
    using Mislead = std::function<bool(TamperedState&)>;
    using Alter = std::function<void(const TamperedState& before, TamperedState& after)>;

    Tamper(const lifter::Operation& instruction, Mislead mislead, bool is_undone);
    Tamper(const lifter::Operation& instruction, Alter alter);

    Address address, next;
    Mislead mislead;        // changes what it is about to read; false if there is no need
    bool is_undone = false; // It is a branch, and so writes nothing. The true state is put back after it.
    Alter alter;            // changes its result
    std::optional<AddressFormula> memory;
    bool stores = false;
    std::optional<ImpliedFlags> implied; // With this, the state before has the flags that its condition stands for.
};

struct Fault {
    const char* kind;
    std::string what;
    std::vector<Tamper> tampers; // one, unless the fault is routine-wide

    Address address() const { return tampers.front().address; }
};

// The faults of a routine and of those of its callees that have no cases of their own, by address.
std::vector<Fault> faults_of(const Subject& subject, const ListedRoutine& routine, std::span<const u16> control_words);

// Gives the faults that can be planted in these instructions.
std::vector<Fault> faults_in(const Subject& subject, const std::set<Address>& instructions,
                             std::span<const u16> control_words);

// These add the faults of one family.
void add_condition_faults(const Subject& subject, const KnownBits& known, const lifter::Operation& instruction,
                          std::vector<Fault>& faults);
void add_integer_faults(const KnownBits& known, const lifter::Liveness& needed, const lifter::Site& site,
                        std::vector<Fault>& faults);
void add_x87_faults(const lifter::Operation& instruction, std::span<const u16> control_words,
                    std::vector<Fault>& faults);

// Runs an x87 instruction again, from a state that `prepare` has changed.
Tamper::Alter again(const X87Step& step, const std::function<void(x87::State&)>& prepare);

// Nothing if precision control does not apply to the instruction.
std::optional<Tamper> ignoring_precision(const lifter::Operation& instruction);

} // namespace podlift::harness
