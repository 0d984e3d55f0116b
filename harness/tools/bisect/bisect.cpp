#include "harness/tools/bisect/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "harness/engines/code_cache.hpp"
#include "harness/tools/bisect/strides.hpp"
#include "harness/trace/step.hpp"

namespace podlift::harness {
namespace {

using enum Place::Kind;
using Origin = std::shared_ptr<const Culprit>;

constexpr std::size_t history_length = 4;
// A port may leave out `at` in a stretch that was rewritten by hand. This many of its steps are remembered.
constexpr std::size_t max_unmarked_steps = 4096;

Origin earlier(const Origin& a, const Origin& b) { return !a || (b && b->step < a->step) ? b : a; }

// The oracle advances to each instruction that the port marks, and there the two are compared.
class Lockstep final : public Observer {
public:
    Lockstep(const Environment& environment, Oracle& oracle, LiftedEngine& port, Marks& marks, PoppedRegisters popped)
        : environment_(environment),
          oracle_(oracle.engine()),
          path_(oracle.path()),
          port_(port),
          marks_(marks),
          popped_(popped) {}

    // Nothing if the call ends alike on both sides; else the culprit, which is null if no instruction is to blame.
    std::optional<Origin> run_call(u64 budget, u64 alike_strides) {
        strides_left_ = alike_strides;
        differing_.clear();
        step_count_ = 0;
        is_at_start_ = true;
        stepper_.emplace(oracle_, path_, budget);
        const Result result = port_.execute(~u64{0}, this);
        if (parting_) return parting_;

        advance_oracle();
        // One side can fault at an instruction that the other has yet to try.
        if (!stepper_->has_ended() && stepper_->state().cpu.eip == result.cpu.eip) advance_oracle();
        if (!stepper_->has_ended()) return part({{eip}}, result);

        const auto places =
            find_differences(oracle_side(), {result, port_.memory()}, path_.undefined, popped_, 1 << 16);
        goes_on_ = result.outcome.returned();
        if (places.empty()) return std::nullopt;
        if (places[0].kind == outcome || places[0].kind == eip) return part({places[0]}, result);
        absorb(result, result.outcome.returned());
        Origin first;
        for (const Place& place : places) {
            if (const auto known = differing_.find(place); known != differing_.end())
                first = earlier(first, known->second);
        }
        return earlier(first, given_to_stub_);
    }

    bool goes_on() const { return goes_on_; }

private:
    bool before(Address address, const Paused& port) override {
        port_state_.cpu = port.cpu();
        if (std::exchange(is_striding_, false)) {
            stride(*stepper_, marks_, [this](Address each) { ++code_.at(each).executions, note_step(each); });
        } else if (!std::exchange(is_at_start_, false) || !marks_.contains(stepper_->state().cpu.eip)) {
            advance_oracle();
        }
        if (stepper_->has_ended() || stepper_->state().cpu.eip != address) {
            // A trap that the oracle has met before the instruction, the port meets within it.
            if (stepper_->has_ended() && stepper_->state().cpu.eip == address && !std::exchange(has_had_grace_, true))
                return true;
            parting_ = part({{eip}}, port_state_);
            return false;
        }
        if (strides_left_ > 0) {
            --strides_left_;
            is_striding_ = true;
            port_.pass_over(stride_length - 1);
        } else {
            absorb(port_state_, true);
        }
        step_count_ = 0;
        return true;
    }

    void note_step(Address address) { history_[total_steps_++ % history_.size()] = address; }

    void advance_oracle() {
        while (!stepper_->has_ended()) {
            const Cpu& cpu = stepper_->state().cpu;
            if (step_count_ == steps_.size() && step_count_ < max_unmarked_steps) steps_.emplace_back();
            Step& step = steps_[step_count_ < max_unmarked_steps ? step_count_++ : step_count_ - 1];
            step.begin(code_.at(cpu.eip), cpu, oracle_.memory());
            note_step(cpu.eip);
            stepper_->step(step.footprint->uses_fpu);
            step.end(cpu);
            if (marks_.contains(cpu.eip)) return;
        }
    }

    std::span<const Step> steps() const { return {steps_.data(), step_count_}; }
    Side oracle_side() const { return {stepper_->state(), oracle_.memory()}; }

    // Where the earliest difference among the steps' inputs came from.
    Origin tainted_input() const {
        Origin first;
        const auto registers_end = differing_.lower_bound({memory, 0});
        for (const Step& step : steps()) {
            for (auto each = differing_.begin(); each != registers_end; ++each) {
                if (step.reads(each->first)) first = earlier(first, each->second);
            }
            for (const MemoryAccess& access : step.accesses) {
                if (!access.read) continue;
                auto each = differing_.lower_bound({memory, access.address});
                for (; each != differing_.end() && each->first.index - access.address < access.size; ++each)
                    first = earlier(first, each->second);
            }
        }
        return first;
    }

    // Brings the differences up to date with the steps since the last comparison.
    void absorb(const Result& port, bool has_whole_state) {
        const Cpu& expected = stepper_->state().cpu;
        found_.clear();
        find_register_differences(expected, port.cpu, found_);
        if (has_whole_state) {
            find_flag_differences(expected, port.cpu, path_.undefined.flags, found_);
            find_x87_differences(expected.fpu, port.cpu.fpu, popped_, found_);
        }
        const Origin inherited = differing_.empty() ? nullptr : tainted_input();
        std::erase_if(found_, [&](Place place) { return !has_whole_state && differing_.contains(place); });
        for (auto each = differing_.begin();
             has_whole_state && each != differing_.end() && each->first.kind != memory;) {
            const auto still = std::ranges::find(found_, each->first);
            const bool is_new =
                still != found_.end() && std::ranges::any_of(steps(), [&](const Step& step) {
                    return step.writes(each->first) && !step.reads(each->first) && each->first.kind != x87_status;
                });
            if (still == found_.end() || is_new) {
                each = differing_.erase(each);
            } else {
                found_.erase(still), ++each;
            }
        }
        for (const Step& step : steps()) compare_stores(step.accesses);
        compare_stores(port_.stores());

        if (!found_.empty()) {
            std::ranges::sort(found_);
            found_.erase(std::ranges::unique(found_).begin(), found_.end());
            const Origin origin = inherited ? inherited : blame(found_, port);
            for (const Place& place : found_) differing_[place] = origin;
        }
        if (!given_to_stub_ &&
            std::ranges::any_of(steps(), [](const Step& step) { return !step.footprint->instruction; })) {
            for (const auto& [place, origin] : differing_) given_to_stub_ = earlier(given_to_stub_, origin);
        }
    }

    void compare_stores(const std::vector<MemoryAccess>& accesses) {
        for (const MemoryAccess& access : accesses) {
            if (!access.written || !oracle_.memory().can_read(access.address, access.size)) continue;
            for (Address address = access.address; address != access.address + access.size; ++address) {
                if (bytes_differ(oracle_.memory(), port_.memory(), address, path_.undefined)) {
                    found_.push_back({memory, address});
                } else if (!differing_.empty()) {
                    differing_.erase({memory, address});
                }
            }
        }
    }

    // The two sides have gone different ways.
    Origin part(std::vector<Place> places, const Result& port) {
        if (const Origin inherited = tainted_input()) return inherited;
        if (stepper_->has_ended() && !stepper_->state().outcome.returned()) places = {{outcome}};
        if (!port.outcome.returned()) places = {{outcome}};
        return blame(places, port);
    }

    // Of several steps, the last that writes one of the places.
    Origin blame(std::span<const Place> places, const Result& port) {
        if (steps().empty()) return nullptr;
        std::size_t chosen = 0;
        for (std::size_t i = 0; i < step_count_; ++i) {
            if (std::ranges::any_of(places.first(std::min<std::size_t>(places.size(), 64)),
                                    [&](Place place) { return steps_[i].writes(place); }))
                chosen = i;
        }
        const Step& step = steps_[chosen];
        Culprit culprit{step.before.eip, text_at(step.before.eip),
                        step.execution,  total_steps_ - step_count_ + chosen + 1,
                        step.inputs(),   describe(places, oracle_side(), {port, port_.memory()})};
        // A side that has not ended has no outcome yet.
        if (places[0].kind == outcome && !stepper_->has_ended())
            culprit.results[0].oracle = "went on to " + hex(stepper_->state().cpu.eip);
        if (places[0].kind == outcome && &port == &port_state_)
            culprit.results[0].port = "went on to " + hex(port.cpu.eip);
        culprit.reads_undefined_flag = path_.undefined_reads.contains(culprit.address);
        for (u64 number = culprit.step - std::min<u64>(culprit.step, history_length + 1); number + 1 < culprit.step;
             ++number) {
            const Address address = history_[number % history_.size()];
            if (total_steps_ - number <= history_.size())
                culprit.history.push_back(fmt::format("{:#x}  {}", address, text_at(address)));
        }
        return std::make_shared<const Culprit>(std::move(culprit));
    }

    std::string text_at(Address address) {
        const auto& instruction = code_.at(address).instruction;
        return instruction                            ? instruction->text()
               : environment_.stubs.contains(address) ? "(a stub)"
                                                      : "(no instruction)";
    }

    const Environment& environment_;
    Engine& oracle_;
    Path& path_;
    LiftedEngine& port_;
    Marks& marks_;
    PoppedRegisters popped_;
    CodeCache<Footprint> code_{environment_, oracle_.memory()};

    std::optional<Stepper> stepper_;
    Result port_state_;
    std::vector<Step> steps_; // the first step_count_ have run since the last comparison
    std::size_t step_count_ = 0;
    u64 total_steps_ = 0;
    u64 strides_left_ = 0;
    std::array<Address, 16> history_{};
    bool is_at_start_ = true, is_striding_ = false, has_had_grace_ = false, goes_on_ = false;

    std::map<Place, Origin> differing_;
    std::vector<Place> found_;
    Origin given_to_stub_;
    std::optional<Origin> parting_;
};

} // namespace

Bisection bisect(const Environment& environment, Oracle& oracle, LiftedEngine& traced, const SourceIndex& index,
                 const Case& failing, u64 budget, PoppedRegisters popped) {
    Marks marks(environment, index);
    const std::vector<u64> strides = count_alike_strides(environment, oracle, traced, marks, failing, budget, popped);
    Lockstep lockstep(environment, oracle, traced, marks, popped);
    oracle.path().begin_case(oracle.engine().memory());
    for (std::size_t call = 0; call <= failing.next_calls.size(); ++call) {
        oracle.path().begin_call();
        oracle.engine().load(failing, call);
        traced.load(failing, call);
        if (const auto origin = lockstep.run_call(budget, strides[call])) {
            if (!*origin)
                return {.reason =
                            "no instruction made the difference: the port stores past `mem`, or before its first `at`"};
            const SourceLine* line = index.find((*origin)->address, failing.cpu.eip);
            return {**origin, "", line == nullptr ? std::nullopt : std::optional(*line)};
        }
        if (!lockstep.goes_on()) break;
    }
    return {.reason = "only the optimised build differs: the port has undefined behaviour, or the compiler a fault"};
}

} // namespace podlift::harness
