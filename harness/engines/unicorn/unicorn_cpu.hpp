#pragma once

#include <optional>
#include <set>
#include <vector>

#include "harness/engines/space.hpp"
#include "runtime/cpu.hpp"
#include "runtime/outcome.hpp"

struct uc_struct;
struct uc_context;

namespace podlift::harness {

// Unicorn in ring 3 on a Space, with the traps of its API avoided and none of its deviations corrected.
class UnicornCpu {
public:
    using InstructionHook = void (*)(uc_struct*, u64 address, u32 size, void* context);

    // Without a hook, Unicorn runs at its full speed.
    explicit UnicornCpu(Space& memory, InstructionHook hook = nullptr, void* context = nullptr);
    ~UnicornCpu();
    UnicornCpu(const UnicornCpu&) = delete;
    UnicornCpu& operator=(const UnicornCpu&) = delete;

    // Catches up with the Space after a load, and forgets earlier faults.
    void follow_memory();
    // Without this, a second divide error would be a double fault. It leaves the registers undefined.
    void forget_faults();

    // Unicorn translates a block anew after each store into it, and reuses none of the room that the old ones took.
    // Only a new instance frees that. It too leaves the registers undefined.
    bool is_worn() const { return translated_ > instructions_per_instance; }
    void renew();

    // Translations of this address must go when its page changes. Without a hook, all code must be declared.
    void note_code(Address address);

    // Runs until `leave` or a fault, which it returns.
    std::optional<Outcome> run(Address from);
    void leave();

    u32 general_register(unsigned number) const;
    Flags flags() const;
    void read_integers(Cpu& cpu) const;
    void write_integers(const Cpu& cpu);

    u16 status_word() const;
    void set_status_word(u16 status);
    x87::State fpu() const;
    void set_fpu(const x87::State& fpu);

private:
    static constexpr u64 instructions_per_instance = 400'000;

    void open();
    void close();
    void map_changes();
    void drop_stale_translations();

    template <class T>
    T get(int id) const;
    template <class T>
    void set(int id, const T& value);

    Space& memory_;
    InstructionHook hook_;
    void* hook_context_;
    uc_struct* engine_ = nullptr;
    uc_context* user_mode_ = nullptr;
    std::vector<Mapping> mapped_;
    u64 layout_version_ = 0, setup_version_ = 0;
    std::set<Address> code_pages_;
    u64 translated_ = 0; // instructions, and a few more for each block
    std::optional<Outcome> fault_;
};

} // namespace podlift::harness
