#include "harness/engines/unicorn/unicorn_cpu.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"

namespace podlift::harness {
namespace {

class BareEngine final : public Engine {
public:
    explicit BareEngine(const Environment& environment) : Engine(environment) {
        for (const lifter::Section& section : environment.image.sections) {
            if (!section.code) continue;
            for (u32 offset = 0; offset < section.size; offset += page_size) cpu_.note_code(section.address + offset);
        }
    }

    Result execute(u64, Observer*) override {
        const auto fault = cpu_.run(start_.eip);
        Result result;
        cpu_.read_integers(result.cpu);
        result.cpu.fpu = cpu_.fpu();
        // The far jump at the return address is refused, which ends the run.
        if (result.cpu.eip != return_address) result.outcome = fault.value_or(Outcome{Reason::memory});
        return result;
    }

private:
    void loaded() override {
        cpu_.follow_memory();
        cpu_.write_integers(start_);
        cpu_.set_fpu(start_.fpu);
    }

    UnicornCpu cpu_{memory_};
};

} // namespace

std::unique_ptr<Engine> make_bare_unicorn_engine(const Environment& environment) {
    return std::make_unique<BareEngine>(environment);
}

} // namespace podlift::harness
