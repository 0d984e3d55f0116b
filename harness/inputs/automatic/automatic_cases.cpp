#include "harness/inputs/automatic/automatic_cases.hpp"

#include <numeric>

#include "harness/inputs/automatic/prober.hpp"
#include "harness/inputs/automatic/search.hpp"

namespace podlift::harness {

using namespace automatic;

namespace {

u64 seed_of(u64 seed, const std::string& name) {
    return std::accumulate(name.begin(), name.end(), scramble(seed),
                           [](u64 state, u8 letter) { return scramble(state + letter); });
}

} // namespace

class AutomaticCases::Parts {
public:
    Parts(Environment environment, const lifter::RoutineEntry& entry, BaseCases bases, Basis basis, u64 seed,
          std::shared_ptr<const Corpus> known)
        : environment_(std::move(environment)),
          bases_(std::move(bases)),
          seed_(seed_of(seed, entry.name)),
          ground_(environment_, bases_, basis),
          corpus_(known ? std::move(known) : std::make_shared<Corpus>(search(environment_, ground_, entry, seed_))) {
        for (const Address area : corpus_->areas) ground_.add_area(area);
        for (const Sample& sample : corpus_->samples) {
            if (sample.trace.returned() && sample.trace.steps <= corpus_->step_limit) parents_.push_back(&sample);
        }
    }

    const Corpus& corpus() const { return *corpus_; }

    // Empty if the case is one of the bases.
    std::optional<Sample> sample_for(u64 index) {
        const std::vector<std::size_t>& replays = corpus_->replays;
        if (ground_.has_written_inputs()) return corpus_->samples[replays.at(index)];
        if (!corpus_->takes_input) return std::nullopt;
        if (index % 2 == 1 && index / 2 < replays.size()) return corpus_->samples[replays[index / 2]];
        Random random(scramble(seed_ ^ scramble(index + golden_gamma)));
        return draw(random, index);
    }

    Case case_for(const std::optional<Sample>& sample, u64 index) {
        Case start = sample ? ground_.case_for(*sample) : bases_(index);
        start.index = index;
        return start;
    }

private:
    // Few cases may end badly, since they are no evidence; the first never does, since it stands for the routine.
    Sample draw(Random& random, u64 index) {
        if (!prober_) prober_.emplace(environment_, ground_, corpus_->roles);
        const bool may_fail = parents_.empty() || (index != 0 && one_in(random, 16));
        std::optional<Candidate> candidate;
        for (int redraws = 0;;) {
            if (!candidate) candidate = propose(random, index);
            candidate->may_alias = index != 0;
            Sample sample = prober_->run(*candidate, corpus_->step_limit);
            if (sample.trace.returned() || (may_fail && sample.trace.is_fit_for_a_case())) return sample;
            candidate = prober_->repair(random, sample);
            if (++redraws % 3 == 0) candidate.reset();
            if (redraws < (parents_.empty() ? 1 : 9)) continue;
            if (!parents_.empty()) return *pick(random, parents_);
            return corpus_->samples.empty() ? sample : pick(random, corpus_->samples);
        }
    }

    Candidate propose(Random& random, u64 index) const {
        if (parents_.empty() || (index != 0 && one_in(random, 3))) return Candidate::fresh(random, index);
        // The longer of two runs has usually got past more of the routine's checks.
        const Sample *parent = pick(random, parents_), *const rival = pick(random, parents_);
        if (rival->trace.steps > parent->trace.steps) parent = rival;
        Candidate candidate = Candidate::like(random, *parent);
        candidate.frame.base = index;
        refill(*parent, candidate);
        if (index == 0) return candidate;
        disturb(random, *parent, candidate);
        const std::vector<Comparison>& comparisons = parent->trace.comparisons;
        if (!comparisons.empty() && one_in(random, 2)) solve(random, *parent, pick(random, comparisons), candidate);
        return candidate;
    }

    Environment environment_;
    BaseCases bases_;
    u64 seed_;
    Ground ground_;
    std::shared_ptr<const Corpus> corpus_;
    std::vector<const Sample*> parents_;
    std::optional<Prober> prober_;
};

AutomaticCases::AutomaticCases(Environment environment, const lifter::RoutineEntry& entry, BaseCases bases, Basis basis,
                               u64 seed, std::shared_ptr<const Corpus> corpus)
    : parts_(std::make_unique<Parts>(std::move(environment), entry, std::move(bases), basis, seed, std::move(corpus))) {
}

AutomaticCases::~AutomaticCases() = default;

const Corpus& AutomaticCases::corpus() const { return parts_->corpus(); }

Case AutomaticCases::make(u64 index) { return parts_->case_for(parts_->sample_for(index), index); }

Case AutomaticCases::make_like(AutomaticCases& other, u64 index, const std::function<Address(Address)>& moved) {
    std::optional<Sample> sample = other.parts_->sample_for(index);
    for (Input& input : sample ? sample->trace.inputs : std::span<Input>()) {
        if (!input.is_register()) input.location = moved(input.location);
    }
    return parts_->case_for(sample, index);
}

} // namespace podlift::harness
