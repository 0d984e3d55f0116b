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

    Result run(const Case& start, std::size_t last_call, u64 budget);
    const Quiet* before(Cpu& cpu) override;
    bool is_watched(std::size_t fault) const;
    void begin(const Planted& planted, Cpu& cpu);
    void finish(const Planted& planted, Cpu& cpu);
    std::vector<Planted>& planted_at(Address address);

    LiftedEngine& engine_;
    AddressTable<std::vector<Planted>> sites_;
    std::unique_ptr<Quiet> quiet_ = std::make_unique<Quiet>();
    std::optional<std::size_t> active_;
    std::vector<Planted> pending_; // of the instruction that is running
    TamperedState before_;
    Address operand_address_ = 0;
};

// How far a mutant may run before it counts as endless, if the original has followed this path.
u64 mutant_budget(const Path& path, const lifter::RoutineEntry& entry);

} // namespace podlift::harness
