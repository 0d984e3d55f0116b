#pragma once

#include <array>
#include <string>
#include <vector>

#include "harness/cases/random.hpp"
#include "harness/inputs/draft/choices.hpp"
#include "harness/inputs/draft/draft_memory.hpp"
#include "harness/inputs/draft/options.hpp"

namespace podlift::harness {

// What has been chosen for one call. All else is junk.
struct CallInputs {
    std::array<u32, 8> registers{}; // by encoding
    std::array<u32, 8> assigned{};  // which of their bits
    Bytes arguments;
    std::vector<x87::Float80> x87_stack; // the top first
    std::optional<u16> control_word;

    void assign(const lifter::Location& location, u32 value);
};

// The case that is being made, or at first the set-up: what Lua's functions act on. Mistakes throw Error.
class Draft {
public:
    Draft(const lifter::Image& image, const lifter::Manifest& manifest, const lifter::RoutineEntry& entry,
          const GeneratorOptions& options, CallRunner runner);

    void finish_setup();
    void start_case(u64 index);
    void start_next_call();
    Case finish_case();

    Address add_buffer(u64 size, u32 alignment);
    void map(Address address, u32 size);

    u32 read_register(const lifter::Location& location) const;
    void assign_register(const lifter::Location& location, u32 value);
    // Whether the running call or an earlier one of this case has been given any of these bits.
    bool is_assigned(const lifter::Location& location) const;
    // From now on, every call of every case gets in each of the two what Lua gives the other.
    void exchange_registers(const lifter::Location& first, const lifter::Location& second);
    void add_arguments(std::span<const u8> bytes);
    void add_junk_arguments();
    void set_x87_stack(std::vector<x87::Float80> values) { inputs_.x87_stack = std::move(values); }
    void watch(Watch watched);

    Address routine_address(std::string_view name) const { return address_of(routine(name)); }
    // These run a routine and keep its changes to memory other than the stack.
    Cpu call(std::string_view name, const CallInputs& inputs) { return call(routine(name), inputs); }
    Cpu call_address(Address address, const CallInputs& inputs);

    // The contents of one of the manifest's `files`.
    const std::string& file(const std::string& name);

    bool dry_run() const { return options_.dry_run; }

private:
    const lifter::RoutineEntry& routine(std::string_view name) const;
    Address address_of(const lifter::RoutineEntry& entry) const;
    Cpu call(const lifter::RoutineEntry& callee, const CallInputs& inputs);
    CallInputs with_junk(CallInputs inputs);
    void start_call();
    void finish_call();

    const lifter::Image& image_;
    const lifter::Manifest& manifest_;
    const lifter::RoutineEntry& entry_;
    GeneratorOptions options_;
    CallRunner runner_;
    u64 routine_seed_;
    Random junk_; // apart from `random`, so that one more buffer does not change every later choice
    Address entry_point_;

    CallInputs from_setup_, inputs_;
    std::vector<Watch> setup_watches_;
    JunkNotes setup_junk_;
    std::array<unsigned, 8> source_of_register_{0, 1, 2, 3, 4, 5, 6, 7};
    std::array<u32, 8> assigned_in_case_{};
    std::map<std::string, std::string> files_;
    u16 control_word_ = 0;
    unsigned finished_calls_ = 0;
    Case case_;

public:
    Choices random;
    DraftMemory memory;
};

// Throws Error if stack arguments of this size do not fit.
void check_argument_room(std::size_t size);

} // namespace podlift::harness
