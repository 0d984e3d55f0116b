#include "harness/tools/explain/samples.hpp"

#include <algorithm>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/faults/planter.hpp"
#include "harness/tools/explain/slips.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t most_lookalikes = 4;
constexpr u64 most_steps = 200'000'000;

class SlipTrier {
public:
    SlipTrier(SampleRunner& runner, LiftedEngine& traced) : runner_(runner), traced_(traced) {}

    bool reproduces(const Slip& slip, const Sample& sample) {
        if (std::exchange(last_, &sample) != &sample) runner_.run_port_alone(sample);
        steps += sample.steps;
        Engine& engine = slip.patches.empty() ? traced_ : *emulator;
        const Result result = slip.patches.empty() ? run_tampered(slip, sample) : run_patched(slip, sample);
        if (result.outcome.reason != runner_.actual.outcome.reason) return false;
        const auto is_the_patch = [&](Place place) {
            return place.kind == Place::Kind::memory && std::ranges::any_of(slip.patches, [&](const Patch& patch) {
                       return place.index - patch.address < patch.bytes.size();
                   });
        };
        return std::ranges::all_of(runner_.differences_from({result, engine.memory()}, sample.undefined), is_the_patch);
    }

    std::unique_ptr<Engine> emulator;
    u64 steps = 0;

private:
    Result run_tampered(const Slip& slip, const Sample& sample) {
        const std::vector<Fault> faults{{slip.kind, slip.what, slip.tampers}};
        return Planter(traced_, faults).run_with(0, sample.start, sample.last_call(), sample.budget);
    }

    Result run_patched(const Slip& slip, const Sample& sample) {
        Case patched = sample.start;
        std::ranges::copy(slip.patches, std::back_inserter(patched.memory.patches));
        return emulator->run(patched, sample.budget);
    }

    SampleRunner& runner_;
    LiftedEngine& traced_;
    const Sample* last_ = nullptr;
};

bool touches(const Slip& slip, const std::set<Address>& instructions) {
    return std::ranges::any_of(slip.addresses, [&](Address address) { return instructions.contains(address); });
}

} // namespace

std::vector<Lookalike> find_lookalikes(const Subject& subject, const std::set<Address>& replaced, SampleRunner& runner,
                                       LiftedEngine& traced, const std::vector<Sample>& samples,
                                       const std::set<Address>& suspects) {
    const Sample& failing = samples.front();
    SlipTrier trier(runner, traced);
    trier.emulator = make_unicorn_engine(runner.environment);
    trier.emulator->load(failing.start);
    std::vector<Slip> slips = slips_in(subject, replaced, trier.emulator->memory(), failing.start.cpu.fpu.control);

    // A slip in code that some failing case never runs cannot be the cause.
    for (const Sample& sample : samples) {
        if (sample.fails) std::erase_if(slips, [&](const Slip& slip) { return !touches(slip, sample.reached); });
    }
    std::ranges::stable_sort(
        slips, {}, [&](const Slip& slip) { return std::pair(slip.addresses.size(), !touches(slip, suspects)); });

    std::vector<Lookalike> found;
    for (const Slip& slip : slips) {
        if (trier.steps > most_steps) break;
        const auto is_no_news = [&](const Lookalike& known) {
            return std::ranges::includes(slip.addresses, known.addresses);
        };
        if (std::ranges::any_of(found, is_no_news)) continue;
        if (!std::ranges::all_of(samples, [&](const Sample& sample) { return trier.reproduces(slip, sample); }))
            continue;
        const auto first =
            std::ranges::find_if(slip.addresses, [&](Address each) { return failing.reached.contains(each); });
        found.push_back(
            {slip.addresses, *first, subject.program().sites.at(*first).instruction->text(), slip.kind, slip.what});
    }
    // Many explanations are none.
    return found.size() > most_lookalikes ? std::vector<Lookalike>() : found;
}

} // namespace podlift::harness
