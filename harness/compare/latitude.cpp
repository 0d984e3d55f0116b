#include "harness/compare/latitude.hpp"

#include <algorithm>
#include <iterator>

#include "harness/cases/random.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t max_differing_bytes = 1 << 20;

// A mask of the bytes in which a general register differs.
u32 register_difference(Place place, const Cpu& a, const Cpu& b) {
    const auto member = general_registers[place.index].member;
    u32 mask = 0;
    for (u32 byte = 0xff; byte != 0; byte <<= 8) mask |= ((a.*member ^ b.*member) & byte) != 0 ? byte : 0;
    return mask;
}

} // namespace

bool Latitude::covers(Place place, const Cpu& oracle, const Cpu& port) const {
    const auto found = places.find(place);
    if (found == places.end()) return false;
    return place.kind != Place::Kind::general || (register_difference(place, oracle, port) & ~found->second) == 0;
}

// Stops the engine wherever a choice is due, since its state cannot be changed while it runs.
class LatitudeFinder::Chooser final : public Observer {
public:
    Chooser(LatitudeFinder& finder, const std::set<Address>& instructions, unsigned choice, u64 case_index)
        : finder_(finder), instructions_(instructions), choice_(choice), random_(scramble(case_index) + choice) {}

    bool before(Address address, const Paused& engine) override {
        Path& path = finder_.path_;
        const bool is_chosen = instructions_.contains(address);
        if (!std::exchange(has_chosen_, false) && (result_ || (is_chosen && path.undefined.flags != 0))) {
            is_waiting = true;
            return false;
        }
        const Footprint& footprint = finder_.code_.at(address);
        const u32 written_flags = footprint.flags.defines | footprint.flags.undefines;
        restored_flags &= ~written_flags;
        if (footprint.is(lifter::Kind::popf) || footprint.is(lifter::Kind::sahf)) restored_flags |= written_flags;

        const u64 earlier_results = path.undefined_results;
        path.before(address, engine);
        if (is_chosen && path.undefined_results != earlier_results) note_result(*footprint.instruction, engine);
        return true;
    }

    void choose(Cpu& cpu, Space& memory) {
        const u32 bits = next_bits();
        const u32 open = finder_.path_.undefined.flags;
        if (instructions_.contains(cpu.eip)) cpu.flags = Flags::unpack((cpu.flags.pack() & ~open) | (bits & open));
        if (result_ && result_->address) {
            memory.write(*result_->address, Bytes{static_cast<u8>(bits), static_cast<u8>(bits >> 8)});
        } else if (result_) {
            set_register(cpu, result_->reg, bits);
        }
        result_.reset();
        has_chosen_ = true;
        is_waiting = false;
    }

    bool is_waiting = false;
    u32 restored_flags = 0; // those that popf or sahf was the last to write

private:
    // Where an undefined word is about to go: into memory, or else into a register.
    struct Destination {
        std::optional<Address> address;
        lifter::Register reg;
    };

    void note_result(const lifter::Operation& instruction, const Paused& engine) {
        const lifter::Operand& operand = instruction.operands[0];
        result_ = operand.is_memory() ? Destination{AddressFormula(instruction, operand).evaluate(engine)}
                                      : Destination{.reg = operand.reg};
    }

    // The third is for the conditions that compare SF with OF.
    u32 next_bits() {
        constexpr u32 fixed[] = {0, ~0U, eflags::sf};
        return choice_ < std::size(fixed) ? fixed[choice_] : static_cast<u32>(random_.next());
    }

    LatitudeFinder& finder_;
    const std::set<Address>& instructions_;
    unsigned choice_;
    Random random_;
    bool has_chosen_ = false;
    std::optional<Destination> result_;
};

LatitudeFinder::LatitudeFinder(const Environment& environment, const lifter::Program& program)
    : engine_(make_unicorn_engine(environment)), path_(environment, program), code_(environment, engine_->memory()) {}

Result LatitudeFinder::run_with(Chooser& chooser, const Run& run) {
    // Another choice may take a longer way, or an endless one.
    const u64 limit = run.path.has_repeated ? run.budget : std::min(4 * run.path.steps + 10'000, run.budget);
    return run_calls(run.call + 1, [&](std::size_t call) {
        path_.begin_call(run.start, call, engine_->memory());
        engine_->load(run.start, call);
        const u64 steps_before = path_.steps;
        Result result = engine_->execute(limit, &chooser);
        std::vector<RecordedCall> calls = std::move(result.calls);
        while (chooser.is_waiting && path_.steps - steps_before < limit) {
            chooser.choose(result.cpu, engine_->memory());
            // A later call of a case starts from the memory as it is.
            engine_->load({.cpu = result.cpu, .next_calls = {{result.cpu}}}, 1);
            result = engine_->execute(limit, &chooser);
            std::ranges::move(result.calls, std::back_inserter(calls));
        }
        result.calls = std::move(calls);
        return result;
    });
}

void LatitudeFinder::widen(Latitude& latitude, const Run& run, const std::set<Address>& instructions,
                           unsigned first_choice, unsigned choices) {
    const ByteRange dead_stack = run.end.memory.dead_stack(run.start.cpu.esp, run.end.result.cpu.esp);
    for (unsigned choice = first_choice; choice < first_choice + choices; ++choice) {
        Chooser chooser(*this, instructions, choice, run.start.index);
        const Result result = run_with(chooser, run);
        for (const Place place : find_differences(run.end, {result, engine_->memory()}, {run.path.undefined.flags},
                                                  PoppedRegisters::compared, max_differing_bytes)) {
            u32& mask = latitude.places[place];
            if (place.kind == Place::Kind::general) mask |= register_difference(place, run.end.result.cpu, result.cpu);
            const bool is_only_kept = (place.kind == Place::Kind::memory && dead_stack.contains(place.index)) ||
                                      (place.kind == Place::Kind::flag && (chooser.restored_flags & place.index) != 0);
            latitude.reaches_result |= !is_only_kept;
        }
    }
}

} // namespace podlift::harness
