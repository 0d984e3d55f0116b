#pragma once

#include <functional>

#include "harness/engines/code_cache.hpp"
#include "harness/engines/engine.hpp"
#include "harness/inputs/automatic/shadow.hpp"
#include "harness/inputs/automatic/taint_rule.hpp"
#include "harness/inputs/automatic/trace.hpp"

namespace podlift::harness::automatic {

// Decides what the routine finds in memory that it has not touched yet. The input has its place, its role and the value
// that is there. False if it is no input.
using Supplier = std::function<bool(Input&)>;

// Follows inputs through a run, and has each one supplied just before it is first read.
class Tracer final : Observer {
public:
    Tracer(const Environment& environment, Engine& engine)
        : image_(environment.image),
          program_(environment.program),
          engine_(engine),
          memory_(engine.memory()),
          code_(environment, memory_) {}

    // Runs the case's first call. `registers` are those of its inputs that are in it already.
    Trace run(const Case& start, std::vector<Input> registers, Supplier supplier, u64 step_limit);

private:
    struct SiteCounts {
        u32 run = 0;
        Address address = 0;
        std::array<u32, 4> events{};
        u32 comparisons = 0;
        u32 distance = 0; // of the last comparison, as is `difference`
        Taint difference;
    };
    // Where the flags come from: two values, or a result that is read only if a condition needs it.
    struct Condition {
        Comparison comparison;
        RegisterPart result;
    };

    bool before(Address address, const Paused& engine) override;
    SiteCounts& site_at(Address address);
    void finish();
    bool end_with(Trace::End end, const Taint& suspects, Address address = 0);

    // tracer_memory.cpp
    bool prepare(const TaintOperand& operand, Address address, u32 size);
    void supply(const TaintOperand& operand, Address address, u32 size);
    bool is_anchored(const TaintOperand& operand, Address address, const Taint& taint) const;
    bool is_code(Address address) const;
    Taint address_taint(const TaintOperand& operand) const;
    Taint read(const TaintOperand& operand);
    void write(const TaintOperand& operand, const Taint& taint);
    u32 value_of(const TaintOperand& operand) const;
    bool follow_string(const TaintRule& rule);
    void note_switch();
    bool follow_transfer(const TaintRule& rule);

    // tracer_junk.cpp
    bool is_made_up(const Taint& taint) const;
    bool is_foreseen(Address from, Address to) const;
    Taint origin_of_code_address(Address address) const;
    void note_code_address(Address slot, const Taint& taint);
    bool overruns_into_code(const TaintOperand& operand, Address address) const;
    void note_departure(const TaintRule& rule);

    // tracer_flow.cpp
    void follow(const TaintRule& rule);
    Taint result_of(const TaintRule& rule);
    void follow_mix(const TaintRule& rule);
    void follow_x87(const TaintRule& rule);
    void note_real(u32 width);
    void note_operands(const TaintRule& rule);
    void note_condition(const Comparison& comparison);
    void note_letter(const Comparison& comparison);
    void note_turn(const Taint& difference);
    const Taint& use(const Taint& taint);

    const lifter::Image& image_;
    const lifter::Program* program_;
    Engine& engine_;
    Space& memory_;
    CodeCache<TaintRule> code_;
    AddressTable<SiteCounts> sites_;
    ShadowMemory shadow_;
    u32 run_ = 0;

    // These members belong to the current run.
    Trace trace_;
    Supplier supplier_;
    u64 step_limit_ = 0;
    Address entry_esp_ = 0;
    ShadowRegisters registers_;
    Taint fpu_; // one for all its registers
    std::optional<int> x87_depth_;
    Condition condition_;
    Taint last_steady_;      // of the last condition that depended on an argument, or on the same inputs as before
    Comparison table_index_; // of the last table of dwords that was read
    u64 table_step_ = 0;
    u32 right_letters_ = 0;
    std::vector<SiteCounts*> visited_;
    SiteCounts* branch_ = nullptr; // the last instruction, if it was one
    Address fall_through_ = 0;
    Taint departure_;                    // what decides where the last instruction goes, if that was made up
    std::map<Address, Taint> looked_up_; // addresses of code that a made-up index has fetched from the image
    bool has_called_back_ = false;
    bool has_stored_into_code_ = false;

    // These members belong to the current instruction.
    const Paused* paused_ = nullptr;
    Address address_ = 0;
    Address source_ = 0, destination_ = 0; // of its memory operands
};

} // namespace podlift::harness::automatic
