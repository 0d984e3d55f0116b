#pragma once

#include <list>
#include <map>
#include <set>

#include "harness/engines/address_table.hpp"
#include "harness/engines/engine.hpp"
#include "lifter/flow/program.hpp"
#include "lifter/isa/flag_effect.hpp"

namespace podlift::harness {

// A byte of the flags that pushf has stored while some of them were undefined.
struct PushedFlags {
    u8 undefined = 0;
    u8 defined_value = 0;

    bool is_still_there(u8 byte) const { return (byte & ~undefined) == defined_value; }
};

// What the architecture leaves open at some point of a run, and so what is not compared there.
struct Undefined {
    u32 flags = 0;
    std::map<Address, PushedFlags> memory;
};

// Follows an oracle through a case, and finds what only the path can tell.
class Path final : public Observer {
public:
    Path(const Environment& environment, const lifter::Program& program)
        : environment_(environment), program_(program) {}

    void begin_call(const Case& start, std::size_t call, const Space& memory) override;
    bool before(Address address, const Paused& engine) override;

    bool has_reached(Address address);

    // These members belong to the current case.
    u64 steps = 0;
    bool has_repeated = false; // some step was a repeated string instruction
    std::vector<Address> reached;
    Undefined undefined;
    std::set<Address> undefined_reads; // instructions that read or store an undefined flag, or give an undefined result
    u64 undefined_results = 0;
    lifter::CodeHints unforeseen;     // transfers and variants that the program does not know
    std::optional<Address> generated; // the first instruction that ran although the file has no code there

    // Whether the last instruction was a jump or a call.
    bool has_just_jumped() const;

private:
    struct Facts {
        Address address = 0, next = 0;
        u64 last_case = 0;
        lifter::Flow flow = lifter::Flow::stop;
        bool is_special = false; // It has a count, divides, has an undefined result, or moves the flags.
        bool is_always_noted = false;
        u64 checked_setup = 0; // the version of the set-up under which its bytes were last the file's
        lifter::FlagEffect effect;
        Address usual_target = 0; // the last one that proved to be foreseen
        lifter::Site site;
        std::list<Facts> other_forms;
    };

    Facts facts_of(lifter::Site site) const;
    Facts& facts_at(Address address);
    Facts& form_in_memory(Facts& place);
    Facts& unforeseen_form(Facts& place, const lifter::Operation& instruction);
    bool follow_return(const Facts& from, Address to);
    void follow_exception(const Facts& from, Address to);
    bool take_note(Facts& facts, const Paused& engine);
    void follow_transfer(Facts& from, Address to);
    lifter::FlagEffect special_effect(const Facts& facts, const Paused& engine);

    const Environment& environment_;
    const lifter::Program& program_;
    const Space* memory_ = nullptr;
    AddressTable<Facts> facts_;
    u64 case_number_ = 0;
    Facts* previous_ = nullptr;
    std::vector<const Facts*> pending_calls_;
    std::vector<const Facts*> failed_divisions_; // whose handlers are running
    u32 undefined_before_division_ = 0;
    Facts generated_code_;
};

} // namespace podlift::harness
