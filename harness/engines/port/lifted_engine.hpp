#pragma once

#include <array>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>

#include "harness/engines/engine.hpp"
#include "harness/engines/operands.hpp"
#include "runtime/port_interface.hpp"

namespace podlift::harness {

class HandRunner;

// Changes a traced port's state between instructions.
class Meddler {
public:
    // This table is indexed by the low half of an address, and says whether `before` can be left out there.
    using Quiet = std::array<bool, 0x10000>;

    // Gives those that it need not see from now on, or null.
    virtual const Quiet* before(Cpu& cpu) = 0;

protected:
    ~Meddler() = default;
};

// A compiled port, loaded into this process. Its code may do anything, so make it inside a worker.
class LiftedEngine final : public Engine {
public:
    // Throws Error if the library is no port of a version that this program knows.
    LiftedEngine(const Environment& environment, const std::filesystem::path& library);

    // How long an optimised build may take over this many instructions.
    static std::chrono::milliseconds time_for(u64 instructions);

    // Chooses the routine that `execute` runs. False if the port lacks it.
    bool bind(const std::string& routine);

    // Only a traced build calls the observer. It counts instructions if it has one, or a meddler.
    Result execute(u64 budget, Observer* observer) override;

    // An observer calls this to be told nothing of so many instructions after the current one.
    void pass_over(u64 instructions);

    // Gives what a traced build has stored since the observer was last called.
    const std::vector<MemoryAccess>& stores() const { return stores_; }

    // Lets `code` do a routine's work, its return included. False if the port lacks the routine.
    bool replace(const std::string& routine, std::function<Outcome(Cpu&)> code);
    // The same, but only when the port's own routine at `entry` calls for its hand port.
    void serve(Address entry, std::function<Outcome(Cpu&)> code);
    // For such code.
    Outcome run_hand_port(HandFunction function, Cpu& cpu, u16 pops = 0);

    // The port's own code runs for each import that has a body, here or in the environment. Where that code calls
    // for its hand port, it gets the one in `bodies`.
    void use_own_import_bodies(const ImportBodies& bodies);

    Meddler* meddler = nullptr;
    std::function<void(const podlift_checkpoint&)> on_checkpoint;
    std::shared_ptr<HandRunner> hand_runner; // null unless hand ports replace some routines

private:
    class HandSurroundings;

    Outcome call(const char* routine, Cpu& cpu);
    Outcome run_import(const lifter::StubEntry& import, const HandCode& body, u16 pops, Cpu& cpu);
    void report_all();
    Outcome run_routine(int routine, Cpu& cpu);

    LiftedEngine(const Environment& environment, const PodliftPort& port, PodliftHandPortHook* hook,
                 std::unique_ptr<const lifter::Image> own_image);

    void loaded() override;
    std::optional<Address> changed_code(Address page) const;

    static bool on_instruction(void* context, Cpu* cpu);
    static void on_store(void* context, Address address, u32 size);
    static void on_stub(void* context, std::size_t which, Cpu* cpu, Outcome* outcome);
    static bool on_hand_port(void* context, Address entry, u16 pops, Cpu* cpu, Outcome* outcome);

    const PodliftPort& port_;
    PodliftHandPortHook* hook_; // null if the port's runtime has none
    int routine_ = -1;
    std::vector<int> stub_routines_;
    std::vector<const lifter::StubEntry*> stubs_;
    std::vector<std::function<Outcome(Cpu&)>> replacements_; // in stub_routines_, they follow the stubs
    std::map<Address, std::function<Outcome(Cpu&)>> served_;
    const ImportBodies* own_import_bodies_ = nullptr;

    std::vector<Mapping> mapped_;
    u64 layout_version_ = 0, setup_version_ = 0;
    std::optional<Address> patched_by_setup_, patched_by_case_;

    Result* running_ = nullptr;
    Observer* observer_ = nullptr;
    u64 budget_ = 0;
    std::optional<u64> steps_after_passing_;
    Tracer tracer_{this, on_instruction};
    std::vector<MemoryAccess> stores_;
};

} // namespace podlift::harness
