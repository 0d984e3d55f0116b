#pragma once

#include <optional>
#include <span>
#include <string>

#include "harness/engines/code_cache.hpp"
#include "harness/engines/engine.hpp"
#include "harness/engines/x87_step.hpp"

namespace podlift::harness {

// Why this host cannot run 32-bit code in a confined worker, if it cannot.
const std::optional<std::string>& native_engine_obstacle();

// The host CPU. Make it inside a worker, which it confines before it runs anything.
// With an observer it steps, and sees every instruction. Without one it runs free, and sees only those it expects.
class NativeEngine final : public Engine {
public:
    explicit NativeEngine(const Environment& environment);

    // Instructions that the next free run may meet. Those that need attention get a breakpoint, which the guest could
    // tell by reading its own code. False if there are none.
    bool expect(std::span<const Address> instructions);

    Result execute(u64 budget, Observer* observer) override;

private:
    struct Facts {
        Facts(const Environment& environment, Address address, std::optional<lifter::Operation> decoded);

        bool is_intercepted = false;
        bool needs_attention = false;
        std::optional<X87Step> x87;
        std::optional<lifter::Operation> instruction;
    };

    Outcome run_free(Result& result, u64 budget);
    Outcome run_stepping(Result& result, u64 budget, Observer& observer);
    std::optional<Outcome> step(Result& result);
    Outcome step_as_of_old(const lifter::Operation& instruction, Cpu& cpu);
    std::optional<Outcome> step_x87(const Facts& facts, Cpu& cpu);
    Outcome place_fault(Outcome fault, Cpu& cpu);

    CodeCache<Facts> code_{environment_, memory_};
    std::vector<Address> breakpoints_;
};

} // namespace podlift::harness
