#pragma once

#include "harness/engines/address_table.hpp"
#include "harness/engines/port/lifted_engine.hpp"
#include "harness/faults/fault.hpp"
#include "harness/trace/path.hpp"

namespace podlift::harness {

// Runs a traced port with one of some faults, or without any to see which of them would take effect.
class Planter final : Meddler {
public:
    enum class Contact : u8 { unwatched, none, reached, took_effect };

    Planter(LiftedEngine& traced, const std::vector<Fault>& faults);
    ~Planter() { engine_.meddler = nullptr; }
    Planter(const Planter&) = delete;
    Planter& operator=(const Planter&) = delete;

    // Runs the case's calls up to `last_call` as they are, and advances `contacts`.
    Result survey(const Case& start, std::size_t last_call, u64 budget);
    Result run_with(std::size_t fault, const Case& start, std::size_t last_call, u64 budget);

    std::vector<Contact> contacts; // for each fault

private:
    struct Planted {
        std::size_t fault;
        const Tamper* tamper;
    };

    // A tamper whose instruction is running.
    struct Pending {
        Planted planted;
        TamperedState before;
        Address operand_address = 0;
    };

    Result run(const Case& start, std::size_t last_call, u64 budget);
    const Quiet* before(Cpu& cpu) override;
    bool is_watched(std::size_t fault) const;
    void begin(const Planted& planted, Cpu& cpu);
    void finish(const Pending& pending, Cpu& cpu);
    Pending state_for(const Planted& planted, const Cpu& cpu);
    void put(const Pending& pending, TamperedState state, Cpu& cpu);
    std::vector<Planted>& planted_at(Address address);

    LiftedEngine& engine_;
    AddressTable<std::vector<Planted>> sites_;
    std::unique_ptr<Quiet> quiet_ = std::make_unique<Quiet>();
    std::optional<std::size_t> active_;
    std::vector<Pending> pending_;
};

// How far a mutant may run before it counts as endless, if the original has followed this path.
u64 mutant_budget(const Path& path, u64 budget);

} // namespace podlift::harness
