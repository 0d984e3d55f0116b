#include "harness/tools/bisect/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "harness/engines/code_cache.hpp"
#include "harness/tools/bisect/handover.hpp"
#include "harness/tools/bisect/origins.hpp"
#include "harness/tools/bisect/strides.hpp"

namespace podlift::harness {
namespace {

using enum Place::Kind;

constexpr std::size_t history_length = 4;
// A port may leave out `at` in a stretch that was rewritten by hand. This many of its steps are remembered.
constexpr std::size_t max_unmarked_steps = 4096;

// The oracle advances to each instruction that the port marks, and there the two are compared.
class Lockstep final : public Observer {
public:
    explicit Lockstep(const BisectedSides& sides) : sides_(sides) {}

    // Runs the case's calls until one ends differently, and gives the suspect, which is null if no instruction is to
    // blame. Nothing if none does.
    std::optional<Origin> run(const Case& failing, std::span<const u64> alike_strides) {
        goes_on_ = true;
        for (call_ = 0; call_ < alike_strides.size() && goes_on_; ++call_) {
            stepper_.emplace(oracle_, path_, failing, call_, sides_.budget);
            port_.load(failing, call_);
            strides_left_ = alike_strides[call_];
            if (const std::optional<Origin> origin = run_call()) return origin;
        }
        return std::nullopt;
    }

    // The one at which `run` has stopped.
    std::size_t last_call() const { return call_; }
    // How that call ended on the oracle, if it got so far.
    const std::optional<Result>& ending() const { return ending_; }

    // Lets the oracle join the port at the handover, and gives the first instruction after that to make a difference.
    Origin run_from(const Handover& handover, const Case& failing, std::span<const u64> strides_of_earlier_calls) {
        run(failing, strides_of_earlier_calls);
        stepper_.emplace(oracle_, path_, handover.state, 0, sides_.budget);
        port_.load(failing, strides_of_earlier_calls.size());
        strides_left_ = 0;
        handover_mark_ = handover.mark;
        run_call();
        return first_suspect_;
    }

private:
    std::optional<Origin> run_call() {
        origins_ = {};
        first_suspect_ = inherited_ = given_to_stub_ = nullptr;
        mark_ = event_count_ = 0;
        is_at_start_ = true;
        is_striding_ = false;
        const Result result = port_.execute(sides_.marks_allowed(), this);
        std::optional<Origin> origin = parting_ ? parting_ : compare_ends(result);
        ending_ = stepper_->has_ended() ? std::optional(stepper_->state()) : std::nullopt;
        stepper_.reset();
        return origin;
    }

    std::optional<Origin> compare_ends(const Result& result) {
        meaningless_flags_ = 0;
        advance_oracle();
        // One side can fault at an instruction that the other has yet to try.
        if (!stepper_->has_ended() && stepper_->state().cpu.eip == result.cpu.eip) advance_oracle();
        if (!stepper_->has_ended()) return part({{eip}}, result);

        const auto places =
            find_differences(oracle_side(), {result, port_.memory()}, path_.undefined, sides_.popped, 1 << 16);
        goes_on_ = result.outcome.returned();
        if (places.empty()) return std::nullopt;
        if (places[0].kind == outcome || places[0].kind == eip) return part({places[0]}, result);
        absorb(result, result.outcome.returned());
        if (given_to_stub_) given_to_stub_->is_in_doubt = true;
        Origin first;
        for (const Place& place : places) {
            first = earlier(first, place.kind == call     ? given_to_stub_
                                   : place.kind == memory ? origins_.earliest(place.index, 1)
                                                          : origins_.earliest(cells_of(place)));
        }
        return first;
    }

    bool before(Address address, const Paused& port) override {
        mark_ += is_striding_ ? stride_length : 1;
        if (mark_ < handover_mark_) {
            pass(address);
            return true;
        }
        port_state_.cpu = port.cpu();
        meaningless_flags_ = sides_.marks.flags.complete(port_state_.cpu, port_.memory());
        if (std::exchange(is_striding_, false)) {
            stride(*stepper_, sides_.marks, [this](Address each) { pass(each); });
        } else if (!std::exchange(is_at_start_, false) || !sides_.marks.contains(stepper_->state().cpu.eip)) {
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
        event_count_ = 0;
        inherited_ = nullptr;
        if (handover_mark_ != 0 && first_suspect_) parting_ = first_suspect_;
        return !parting_;
    }

    // Counts an instruction that is not compared.
    void pass(Address address) {
        ++code_.at(address).executions;
        note_step(address);
    }

    void note_step(Address address) { history_[total_steps_++ % history_.size()] = address; }

    void advance_oracle() {
        while (!stepper_->has_ended()) {
            const Cpu& cpu = stepper_->state().cpu;
            if (event_count_ < max_unmarked_steps) ++event_count_;
            if (events_.size() < event_count_) events_.emplace_back();
            Event& event = events_[event_count_ - 1];
            note_step(cpu.eip);
            stepper_->step(code_.at(cpu.eip), event);

            if (!origins_.empty()) add_operands_of_condition(event);
            const Origin read = origins_.follow(event);
            inherited_ = earlier(inherited_, read);
            // A stub records the registers, and may record any memory.
            if (!event.footprint->instruction && !given_to_stub_)
                given_to_stub_ = earlier(read, origins_.earliest_in_memory());
            if (sides_.marks.contains(cpu.eip)) return;
        }
    }

    // The port's condition reads these in the place of the flags.
    void add_operands_of_condition(Event& event) {
        const std::optional<ImpliedFlags>& read = sides_.marks.flags.operands_beside_flags(event.before.eip);
        if (!read) return;
        event.operands[Cell::Kind::register_byte] |= read->registers.mask();
        if (const auto& place = read->memory)
            event.accesses.push_back({place->evaluate(RegistersOf{event.before}), place->size(), true, false});
    }

    std::span<const Event> events() const { return {events_.data(), event_count_}; }
    Side oracle_side() const { return {stepper_->state(), oracle_.memory()}; }

    bool has_oracle_written(Place place) const {
        return std::ranges::any_of(events(), [&](const Event& event) { return event.has_written(place); });
    }

    // Compares the two sides. The events since the last comparison are blamed for each difference without an origin.
    void absorb(const Result& port, bool has_whole_state) {
        unexplained_.clear();
        const CpuCells differing = compare_cpus(port.cpu, has_whole_state);
        compare_stores(port_.stores(), true);
        for (const Event& event : events()) compare_stores(event.accesses, false);
        if (unexplained_.empty()) return;

        std::ranges::sort(unexplained_);
        unexplained_.erase(std::ranges::unique(unexplained_).begin(), unexplained_.end());
        const Origin origin = blame(unexplained_, port);
        differing.for_each([&](Cell cell) {
            if (!origins_.of(cell)) origins_.set(cell, origin);
        });
        for (const Place& place : unexplained_) {
            if (place.kind == memory) origins_.set({Cell::Kind::memory, place.index}, origin);
        }
        if (std::ranges::any_of(events(), [](const Event& event) { return !event.footprint->instruction; }))
            given_to_stub_ = earlier(given_to_stub_, origin);
    }

    CpuCells compare_cpus(const Cpu& port, bool has_whole_state) {
        const Cpu& expected = stepper_->state().cpu;
        found_.clear();
        CpuMask mask{.flags = ~(path_.undefined.flags | meaningless_flags_), .popped = sides_.popped};
        mask.leave_out({eip});
        if (!has_whole_state) mask.leave_out_flags_and_x87();
        find_cpu_differences(expected, port, mask, found_);
        if (found_.empty()) {
            origins_.keep_only({});
            return {};
        }

        CpuCells compared, written;
        for (const Place& place : found_) compared = compared | cells_of(place);
        for (const Event& event : events()) written = written | event.writes;
        const CpuCells differing = compared & cells_that_differ(expected, port);
        const CpuCells changed_by_port = cells_that_differ(std::exchange(last_differing_port_, port), port);
        origins_.keep_only(differing);

        CpuCells unexplained;
        differing.for_each([&](Cell cell) {
            if (!is_explained(cell, written.contains(cell), changed_by_port.contains(cell))) unexplained.insert(cell);
        });
        for (const Place& place : found_) {
            if (!(cells_of(place) & unexplained).empty()) unexplained_.push_back(place);
        }
        return differing;
    }

    void compare_stores(const std::vector<MemoryAccess>& accesses, bool are_the_ports) {
        for (const MemoryAccess& access : accesses) {
            if (!access.written || !oracle_.memory().can_read(access.address, access.size)) continue;
            for (Address address = access.address; address != access.address + access.size; ++address) {
                const Cell cell{Cell::Kind::memory, address};
                if (!bytes_differ(oracle_.memory(), port_.memory(), address, path_.undefined)) {
                    if (!origins_.empty()) origins_.set(cell, nullptr);
                } else if (!is_explained(cell, has_oracle_written({memory, address}), are_the_ports)) {
                    unexplained_.push_back({memory, address});
                }
            }
        }
    }

    // Whether a cell that differs has an origin. One that only the port has written takes that of the operands, since
    // a wrong address, count or condition makes a sound instruction write elsewhere.
    bool is_explained(Cell cell, bool oracle_wrote, bool port_wrote) {
        if (!oracle_wrote && (port_wrote || !origins_.of(cell))) origins_.set(cell, inherited_);
        return origins_.of(cell) != nullptr;
    }

    // The two sides have gone different ways.
    Origin part(std::vector<Place> places, const Result& port) {
        if (inherited_) return inherited_;
        if (stepper_->has_ended() && !stepper_->state().outcome.returned()) places = {{outcome}};
        if (!port.outcome.returned()) places = {{outcome}};
        Origin origin = blame(places, port);
        if (origin) origin->is_in_doubt = true; // The two ways may meet again.
        return origin;
    }

    // Blames the last of the current events that writes one of the places.
    Origin blame(std::span<const Place> places, const Result& port) {
        if (events().empty()) return nullptr;
        std::size_t chosen = 0;
        for (std::size_t i = 0; i < event_count_; ++i) {
            if (std::ranges::any_of(places.first(std::min<std::size_t>(places.size(), 64)),
                                    [&](Place place) { return events_[i].has_written(place); }))
                chosen = i;
        }
        const Event& event = events_[chosen];
        const bool is_port_paused = &port == &port_state_;
        Culprit culprit{event.before.eip, text_at(event.before.eip),
                        event.execution,  total_steps_ - event_count_ + chosen + 1,
                        event.inputs(),   describe(places, oracle_side(), {port, port_.memory()})};
        // A side that has not ended has no outcome yet.
        if (places[0].kind == outcome && !stepper_->has_ended())
            culprit.results[0].oracle = "went on to " + hex(stepper_->state().cpu.eip);
        if (places[0].kind == outcome && is_port_paused) culprit.results[0].port = "went on to " + hex(port.cpu.eip);
        culprit.reads_undefined_flag = path_.undefined_reads.contains(culprit.address);
        for (u64 number = culprit.step - std::min<u64>(culprit.step, history_length + 1); number + 1 < culprit.step;
             ++number) {
            const Address address = history_[number % history_.size()];
            if (total_steps_ - number <= history_.size())
                culprit.history.push_back(fmt::format("{:#x}  {}", address, text_at(address)));
        }
        Origin origin = std::make_shared<const Suspect>(
            Suspect{std::move(culprit), is_port_paused ? std::optional(mark_) : std::nullopt});
        if (!first_suspect_) first_suspect_ = origin;
        return origin;
    }

    std::string text_at(Address address) {
        const auto& instruction = code_.at(address).instruction;
        return instruction                                  ? instruction->text()
               : sides_.environment.stubs.contains(address) ? "(a stub)"
                                                            : "(no instruction)";
    }

    const BisectedSides& sides_;
    Engine& oracle_ = sides_.oracle.engine();
    Path& path_ = sides_.oracle.path();
    LiftedEngine& port_ = sides_.port;
    CodeCache<Footprint> code_{sides_.environment, oracle_.memory()};

    std::optional<Stepper> stepper_;
    std::optional<Result> ending_;
    Result port_state_;
    u32 meaningless_flags_ = 0; // in that state
    std::vector<Event> events_; // The first event_count_ have run since the last comparison.
    std::size_t event_count_ = 0;
    std::size_t call_ = 0;
    u64 mark_ = 0, handover_mark_ = 0;
    u64 total_steps_ = 0;
    u64 strides_left_ = 0;
    std::array<Address, 16> history_{};
    bool is_at_start_ = true, is_striding_ = false, has_had_grace_ = false, goes_on_ = false;

    Origins origins_;
    Cpu last_differing_port_;
    std::vector<Place> found_, unexplained_;
    Origin inherited_; // It is the earliest among the operands of the events.
    Origin given_to_stub_, first_suspect_;
    std::optional<Origin> parting_;
};

} // namespace

Bisection bisect(const Environment& environment, Oracle& oracle, const TracedPort& port, const Case& failing,
                 u64 budget, PoppedRegisters popped) {
    const auto& [traced, index, flag_uses] = port;
    Marks marks(environment, index, flag_uses);
    const BisectedSides sides{environment, oracle, traced, marks, budget, popped};
    const std::vector<u64> strides = count_alike_strides(sides, failing);
    Lockstep lockstep(sides);
    const std::optional<Origin> found = lockstep.run(failing, strides);
    if (!found)
        return {.reason =
                    "only the optimised build differs: the port has undefined behaviour, or the compiler a fault"};
    Origin origin = *found;
    if (!origin)
        return {.reason = "no instruction made the difference: the port stores past `mem`, or before its first `at`"};

    if (origin->is_in_doubt && origin->mark) {
        const std::size_t wrong_call = lockstep.last_call();
        HandoverJudge judge(sides, failing, wrong_call, lockstep.ending());
        if (const std::optional<Handover> handover = judge.last_sound_from(*origin->mark)) {
            Lockstep again(sides);
            if (const Origin later = again.run_from(*handover, failing, std::span(strides).first(wrong_call)))
                origin = later;
        }
    }
    const SourceLine* line = index.find(origin->culprit.address, failing.cpu.eip);
    return {.culprit = origin->culprit,
            .line = line == nullptr ? std::nullopt : std::optional(*line),
            .missing_setter = marks.flags.missing_setter_of(origin->culprit.address)};
}

} // namespace podlift::harness
