#include "harness/tools/explain/samples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "harness/faults/planter.hpp"

namespace podlift::harness {
namespace {

// Something is a clue only if so many failing cases would share it by chance less often than this.
constexpr double chance_of_a_clue = 0.01;

} // namespace

std::optional<Sample> SampleRunner::run(Case start) {
    const Path& path = oracle.path();
    bool fails = false;
    std::size_t call = 0;
    for (;; ++call) {
        oracle.load(start, call);
        expected = oracle.execute(rules.budget);
        if (expected.outcome.reason == Reason::budget) return std::nullopt;
        actual = port.run_call(start, call, path.has_repeated ? rules.budget : path.steps);
        fails = !differences_from({expected, oracle.engine().memory()}, path.undefined).empty();
        if (fails || !expected.outcome.returned() || call + 1 == start.call_count()) break;
    }
    start.next_calls.resize(call);
    return Sample{std::move(start),
                  fails,
                  {path.reached.begin(), path.reached.end()},
                  path.steps,
                  mutant_budget(path, rules.budget),
                  path.undefined};
}

void SampleRunner::run_port_alone(const Sample& sample) { actual = port.run(sample.start, sample.budget); }

std::vector<Place> SampleRunner::differences_from(const Side& side, const Undefined& undefined) {
    return find_differences(side, {actual, port.memory()}, undefined, *port.hand_runner);
}

std::vector<Sample> gather_samples(SampleRunner& runner, const Sample& failing, CaseSource* source) {
    constexpr u64 most_cases = 2000, most_steps = 20'000'000;
    constexpr std::size_t failing_wanted = 12, passing_wanted = 40;
    std::vector<Sample> samples{failing};
    std::size_t failures = 1;
    u64 steps = 0;
    for (u64 index = 0; source != nullptr && index < most_cases && steps < most_steps; ++index) {
        if (failures == failing_wanted && (samples.size() - failures == passing_wanted || index > 2 * passing_wanted))
            break;
        std::optional<Sample> sample = runner.run(source->make(index));
        steps += runner.oracle.path().steps;
        // Each case in which the hand port does not end takes its whole time limit.
        if (runner.actual.outcome.reason == Reason::budget) break;
        if (!sample || (sample->fails ? failures == failing_wanted : samples.size() - failures == passing_wanted))
            continue;
        failures += sample->fails;
        samples.push_back(std::move(*sample));
    }
    std::ranges::stable_partition(samples, &Sample::fails);
    return samples;
}

Contrast contrast(const std::vector<Sample>& samples, const lifter::Program& program) {
    const std::size_t all_failing = std::ranges::count_if(samples, &Sample::fails);
    const std::size_t all_passing = samples.size() - all_failing;
    // The number of passing cases that have it, if all failing ones do and that is unlikely to be chance.
    const auto passing_with = [&](const auto& has) -> std::optional<std::size_t> {
        std::size_t failing = 0, passing = 0;
        for (const Sample& each : samples) (each.fails ? failing : passing) += has(each);
        const double share = static_cast<double>(passing + 1) / static_cast<double>(all_passing + 1);
        const bool is_clue = failing == all_failing && std::pow(share, failing) < chance_of_a_clue;
        return is_clue ? std::optional(passing) : std::nullopt;
    };
    const auto sentence = [&](const std::string& what, std::size_t passing) {
        return fmt::format("Each of {} failing cases {}; {} of {} that pass do.", all_failing, what, passing,
                           all_passing);
    };

    Contrast found;

    std::set<u16> words;
    for (const Sample& each : samples) {
        if (each.fails) words.insert(each.start.cpu.fpu.control);
    }
    if (const auto passing =
            passing_with([&](const Sample& each) { return words.contains(each.start.cpu.fpu.control); }))
        found.clues.push_back(sentence(fmt::format("has the control word {:#x}", fmt::join(words, " or ")), *passing));

    std::size_t fewest = samples.size();
    for (const Address address : samples.front().reached) {
        const lifter::Site* const site = program.find(address);
        const auto passing = passing_with([&](const Sample& each) { return each.reached.contains(address); });
        if (site == nullptr || !site->instruction || !passing || *passing > fewest) continue;
        if (std::exchange(fewest, *passing) != *passing) found.suspects.clear();
        found.suspects.insert(address);
    }
    if (found.suspects.empty()) return found;
    const Address first = *found.suspects.begin();
    found.clues.push_back(
        sentence(fmt::format("comes to {:#x}, `{}`", first, program.sites.at(first).instruction->text()), fewest));
    return found;
}

} // namespace podlift::harness
