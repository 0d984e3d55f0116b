#include "harness/inputs/automatic/search.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "harness/inputs/automatic/prober.hpp"

namespace podlift::harness::automatic {
namespace {

constexpr u64 max_runs = 30'000, max_steps = 8'000'000;
// Searches that only add to an entry's own cases run by default, and so get this much less.
constexpr u64 thrift_of_further_searches = 6;
constexpr u64 min_runs = 500, first_runs = 60, bases = 256;
constexpr u64 tries_per_branch = 400, spellings_per_site = 400;
constexpr u64 patient_runs = 5'000, patient_steps = 500'000;
constexpr u64 usual_step_limit = 8'000, long_step_limit = 80'000, max_step_limit = 2'000'000;
constexpr std::size_t max_samples = 1'000;
constexpr std::size_t max_constants = 48;
constexpr int values_per_constant = 2, tries_per_constant = 6;
constexpr int max_lessons = 20, max_repairs = 3, max_long_shots = 4;

class Search {
public:
    Search(const Environment& environment, Ground& ground, const lifter::RoutineEntry& entry, u64 seed)
        : ground_(ground), entry_(entry), random_(seed), prober_(environment, ground, corpus_.roles) {
        corpus_.step_limit = std::min(ground.has_written_inputs() ? max_step_limit : usual_step_limit, entry.budget);
        if (ground.basis() != Basis::setup) thrift_ = thrift_of_further_searches;
        if (!ground.has_written_inputs() || !entry.enter_at || environment.program == nullptr) return;
        const Address address = lifter::locate(entry, environment.image);
        focus_ = environment.program->own_instructions(address);
        focus_.merge(environment.program->callee_instructions(address));
    }

    Corpus run() {
        if (ground_.has_written_inputs()) {
            follow_written_inputs();
            if (focus_.empty()) vary_constants();
        } else {
            attempt(Candidate::fresh(random_, 0), corpus_.step_limit);
            corpus_.takes_input = !corpus_.roles.known.empty() || corpus_.roles.x87_inputs > 0;
        }
        while (corpus_.takes_input && has_budget(1) && take_turn()) {
        }
        if (ground_.basis() == Basis::setup) take_long_shots();
        choose_replays();
        corpus_.areas = ground_.areas();
        return std::move(corpus_);
    }

private:
    // A branch that depends on inputs, and the samples that come to it.
    struct Branch {
        std::vector<std::size_t> samples;
        u64 tries = 0;
    };

    bool has_budget(u64 part) const {
        return corpus_.runs < max_runs / thrift_ / part &&
               steps_ < (max_steps / thrift_ + (has_returned_ ? 4 : 16) * corpus_.step_limit) / part;
    }

    void follow_written_inputs() {
        // Two cases are the fewest that can tell a constant.
        const auto has_room = [&](u64 index) { return index < 2 || steps_ < max_steps / thrift_ / 3; };
        u64 longest = 0;
        for (u64 index = 0; index < std::min(entry_.cases, bases) && has_room(index); ++index) {
            Sample sample = probe(Candidate::fresh(random_, index), corpus_.step_limit);
            longest = std::max(longest, sample.trace.steps);
            for (const Input& input : sample.trace.inputs) {
                if (!input.is_used) continue;
                std::optional<u32>& value = written_values_.try_emplace(input.role, input.value).first->second;
                if (value != input.value) value.reset();
            }
            consider(std::move(sample));
        }
        written_samples_ = corpus_.samples.size();
        corpus_.step_limit = std::min(std::max(longest, usual_step_limit), entry_.budget);
    }

    // A port that has built in what the Lua holds constant takes every branch as the original does.
    void vary_constants() {
        std::size_t constants = 0;
        for (const auto& [role, value] : written_values_) {
            if (constants == max_constants || !has_budget(2)) return;
            const auto is_it = [&key = role](const Input& input) {
                return input.role == key && input.is_used && input.kind != Kind::pointer;
            };
            for (std::size_t parent = 0; value && parent < written_samples_; ++parent) {
                const Trace& trace = corpus_.samples[parent].trace;
                const auto input = std::ranges::find_if(trace.inputs, is_it);
                if (!trace.returned() || input == trace.inputs.end()) continue;
                ++constants;
                vary(parent, Input(*input));
                break;
            }
        }
    }

    void vary(std::size_t parent, const Input& input) {
        for (int tries = 0, kept = 0; tries < tries_per_constant && kept < values_per_constant; ++tries) {
            Candidate candidate = Candidate::like(random_, corpus_.samples[parent]);
            const u32 changes[] = {input.value + 1, input.value / 2, input.value * 2};
            if (tries % 2 == 0) {
                candidate.reopen(input);
            } else {
                candidate.set(input, changes[tries / 2]);
            }
            Sample sample = probe(candidate, corpus_.step_limit);
            const auto has_changed = [&](const Input& now) {
                return now.location == input.location && now.value != input.value;
            };
            if (!sample.trace.returned() || std::ranges::none_of(sample.trace.inputs, has_changed)) continue;
            ++kept;
            variations_.push_back(std::move(sample));
        }
    }

    // False when there is nothing left to try.
    bool take_turn() {
        const bool may_start_afresh = !ground_.has_written_inputs();
        if (corpus_.samples.empty() || (may_start_afresh && (++turns_ < first_runs || one_in(random_, 8)))) {
            attempt(Candidate::fresh(random_, random_.up_to(bases - 1)), corpus_.step_limit);
            return true;
        }
        const auto [site, branch] = least_tried_branch();
        if (!spellings_.empty() && (branch == nullptr || one_in(random_, 2))) {
            attempt(std::move(spellings_.front()), corpus_.step_limit);
            spellings_.pop_front();
            return true;
        }
        if (branch == nullptr && has_waited_enough()) return false;

        const bool is_aimed = branch != nullptr && !one_in(random_, 4);
        const Sample& parent =
            is_aimed ? corpus_.samples[pick(random_, branch->samples)] : pick(random_, corpus_.samples);
        Candidate candidate = Candidate::like(random_, parent);
        std::vector<const Comparison*> comparisons;
        for (const Comparison& comparison : parent.trace.comparisons) {
            if (!is_aimed || comparison.site == site) comparisons.push_back(&comparison);
        }
        if (is_aimed) ++branch->tries;
        if (!is_aimed || one_in(random_, 4)) disturb(random_, parent, candidate);
        if (!comparisons.empty() && (is_aimed || one_in(random_, 2)))
            solve(random_, parent, *pick(random_, comparisons), candidate);

        // Some code is reached only by long inputs, but each runaway costs the whole limit.
        const bool may_be_long = long_steps_ < max_steps / thrift_ / 4 &&
                                 ((is_aimed && branch->tries < 16) || parent.trace.steps > corpus_.step_limit);
        const u64 earlier_find = last_find_;
        attempt(std::move(candidate),
                std::min(std::max(may_be_long ? long_step_limit : 0, corpus_.step_limit), entry_.budget));
        if (is_aimed && last_find_ != earlier_find) branch->tries /= 2;
        return true;
    }

    // A branch that no input is seen to decide, such as one on an interpreter's state, can still turn by chance.
    bool has_waited_enough() const {
        if (ground_.has_written_inputs() && one_way_branches_ == 0 && has_come_into_focus_) return true;
        const u64 quiet_runs = corpus_.runs - last_find_;
        return quiet_runs > min_runs &&
               (one_way_branches_ == 0 || quiet_runs > patient_runs || steps_ - steps_at_last_find_ > patient_steps);
    }

    // A loop that compares strings has gone both ways after one letter, so coverage does not lead to the next.
    void plan_spellings(const Sample& sample) {
        for (const Misspelling& each : sample.trace.misspellings) {
            std::unordered_set<u64>& tried = spelled_[each.site];
            if (tried.size() == spellings_per_site || !tried.insert(each.key()).second) continue;
            spellings_.emplace_back(Candidate::like(random_, sample)).set(sample.trace.inputs[each.input], each.wanted);
        }
    }

    bool is_in_focus(Address site) const { return focus_.empty() || focus_.contains(site); }
    // The caller's own branches matter only until the routine is reached.
    bool is_wanted(Address site) const { return is_in_focus(site) || !has_come_into_focus_; }

    bool is_one_way(Address site) const {
        return seen_.contains(Feature{site, Feature::fell_through}.key()) !=
               seen_.contains(Feature{site, Feature::jumped}.key());
    }

    std::pair<Address, Branch*> least_tried_branch() {
        std::pair<Address, Branch*> best{0, nullptr};
        for (auto& [site, branch] : branches_) {
            if (!is_one_way(site) || !is_wanted(site) || branch.tries >= tries_per_branch) continue;
            if (best.second == nullptr || branch.tries < best.second->tries) best = {site, &branch};
        }
        return best;
    }

    Sample probe(const Candidate& candidate, u64 step_limit) {
        Sample sample = prober_.run(candidate, step_limit);
        ++corpus_.runs;
        steps_ += sample.trace.steps;
        if (sample.trace.steps > corpus_.step_limit) long_steps_ += sample.trace.steps;
        return sample;
    }

    // Runs the candidate, and again for as long as its bad ends teach something or can be repaired.
    void attempt(Candidate candidate, u64 step_limit) {
        for (int lessons = 0, repairs = 0; lessons < max_lessons && repairs < max_repairs && has_budget(1);) {
            Sample sample = probe(candidate, step_limit);
            const Trace& trace = sample.trace;
            if ((lacks_memory(trace) && ground_.add_area(trace.address)) || corpus_.roles.learn(trace)) {
                ++lessons;
                continue;
            }
            if (trace.has_fixed_loop && !ground_.has_written_inputs()) note_long_shot(sample);
            if (trace.end == Trace::End::runaway && !has_returned_ && allow_longer_runs()) return;
            std::optional<Candidate> next = prober_.repair(random_, sample);
            consider(std::move(sample));
            if (!next) return;
            candidate = std::move(*next);
            ++repairs;
        }
    }

    void note_long_shot(const Sample& sample) {
        bool is_new = false;
        for (const Feature& feature : sample.trace.features)
            is_new |= is_unseen_edge(feature) && seen_running_away_.insert(feature.key()).second;
        if (is_new) long_shots_.push_back(sample);
    }

    // Some paths are long by nature while others are short, as when a mode selects the table to build.
    void take_long_shots() {
        const u64 step_limit = std::min(max_step_limit, entry_.budget);
        int shots = 0;
        for (const Sample& sample : long_shots_) {
            if (shots == max_long_shots || step_limit <= corpus_.step_limit) break;
            if (std::ranges::none_of(sample.trace.features, [&](const Feature& each) { return is_unseen_edge(each); }))
                continue;
            ++shots;
            consider(probe(Candidate::like(random_, sample), step_limit));
        }
    }

    bool is_unseen_edge(const Feature& feature) const { return feature.is_edge() && !seen_.contains(feature.key()); }

    // When lower counts have not helped, the routine is long by nature.
    bool allow_longer_runs() {
        const u64 longer = std::min({4 * corpus_.step_limit, max_step_limit, entry_.budget});
        ++runaways_;
        if (runaways_ < 32 || runaways_ % 8 != 0 || longer <= corpus_.step_limit) return false;
        corpus_.step_limit = longer;
        corpus_.roles.forget_counts();
        return true;
    }

    // A run that did not return is kept only for an edge that no other has shown.
    void consider(Sample sample) {
        const Trace& trace = sample.trace;
        if (!trace.is_fit_for_a_case()) return;
        has_returned_ |= trace.returned();
        plan_spellings(sample);
        bool is_new = false;
        for (const Feature& feature : trace.features) {
            const bool has_room = feature.is_edge() || corpus_.samples.size() < max_samples;
            if (trace.returned() && has_room) is_new |= seen_returning_.insert(feature.key()).second;
            if (!feature.is_edge() || !seen_.insert(feature.key()).second) continue;
            is_new = true;
            last_find_ = corpus_.runs;
            steps_at_last_find_ = steps_;
            has_come_into_focus_ |= is_in_focus(feature.site);
            if (feature.event != Feature::arrived && is_in_focus(feature.site))
                one_way_branches_ += is_one_way(feature.site) ? 1 : -1;
        }
        if (!is_new) return;
        for (const Comparison& comparison : trace.comparisons) {
            std::vector<std::size_t>& samples = branches_[comparison.site].samples;
            if (samples.empty() || samples.back() != corpus_.samples.size()) samples.push_back(corpus_.samples.size());
        }
        corpus_.samples.push_back(std::move(sample));
    }

    // First the few that cover every edge, so that a short campaign has them all.
    void choose_replays() {
        std::unordered_set<u64> covered;
        const auto new_edges = [&](std::size_t index) {
            return std::ranges::count_if(corpus_.samples[index].trace.features, [&](const Feature& feature) {
                return feature.is_edge() && is_in_focus(feature.site) && !covered.contains(feature.key());
            });
        };
        const auto cover = [&](std::size_t index) {
            for (const Feature& feature : corpus_.samples[index].trace.features) covered.insert(feature.key());
        };

        std::vector<std::size_t> others;
        for (const bool returned : {true, false}) {
            for (std::size_t index = corpus_.samples.size(); index-- > 0;) {
                const Trace& trace = corpus_.samples[index].trace;
                if (trace.returned() != returned) continue;
                if (new_edges(index) > 0) {
                    corpus_.replays.push_back(index);
                    cover(index);
                } else if (returned && !ground_.has_written_inputs()) {
                    others.push_back(index);
                }
            }
        }
        corpus_.replays.insert(corpus_.replays.end(), others.begin(), others.end());
        for (Sample& variation : variations_) {
            corpus_.replays.push_back(corpus_.samples.size());
            corpus_.samples.push_back(std::move(variation));
        }
    }

    Ground& ground_;
    const lifter::RoutineEntry& entry_;
    Random random_;
    Corpus corpus_;
    Prober prober_;
    std::unordered_set<u64> seen_, seen_returning_, seen_running_away_;
    std::vector<Sample> long_shots_;
    std::map<Address, std::unordered_set<u64>> spelled_;
    std::deque<Candidate> spellings_;
    int one_way_branches_ = 0;
    std::map<Address, Branch> branches_;
    std::size_t written_samples_ = 0;
    std::map<RoleKey, std::optional<u32>> written_values_; // empty once it has varied
    std::vector<Sample> variations_;
    u64 steps_ = 0, long_steps_ = 0, turns_ = 0, last_find_ = 0, steps_at_last_find_ = 0, runaways_ = 0;
    u64 thrift_ = 1;
    std::set<Address> focus_; // the instructions of a routine whose cases start in a caller; empty for any other
    bool has_returned_ = false, has_come_into_focus_ = false;
};

} // namespace

Corpus search(const Environment& environment, Ground& ground, const lifter::RoutineEntry& entry, u64 seed) {
    return Search(environment, ground, entry, seed).run();
}

} // namespace podlift::harness::automatic
