#include "harness/tools/bisect/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/faults/planter.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/hand_ports.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/bisect/dataflow.hpp"

namespace podlift::harness {
namespace {

using StepNumber = Dataflow::StepNumber;

constexpr std::size_t max_lookalikes = 4;
constexpr u64 max_steps_for_lookalikes = 200'000'000;

class Inquiry {
public:
    Inquiry(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port, BuiltPort traced,
            const Case& failing, OracleKind oracle)
        : subject_(subject),
          entry_(*routine.entry),
          case_(failing),
          hand_ports_(hand_ports_of(port, routine)),
          environment_(subject.environment_for(routine)),
          port_(environment_, port.library),
          traced_(environment_, traced.library) {
        bind_routine(port_, port, routine);
        traced.hand_ports = nullptr;
        bind_routine(traced_, traced, routine);
        oracle_.emplace(oracle, environment_, subject.program());
    }

    Bisection explain() {
        Bisection found{.is_of_hand_port = true};
        if (!find_wrong_call()) {
            found.reason =
                "the case does not differ again: the hand port may keep state, or read memory that it has not set";
        } else if (!actual_.outcome.returned() && actual_.outcome.reason != expected_.outcome.reason) {
            found.reason = fmt::format("no instruction of the original is to blame: the port's outcome is \"{}\"",
                                       outcome_text(actual_.outcome, actual_.cpu.eip));
        } else {
            follow_back(found);
            found.lookalikes = lookalikes();
        }
        return found;
    }

private:
    bool find_wrong_call() {
        for (call_ = 0; call_ < case_.call_count(); ++call_) {
            oracle_->load(case_, call_);
            expected_ = oracle_->execute(entry_.budget);
            port_.load(case_, call_);
            actual_ = port_.execute(oracle_->path().has_repeated ? entry_.budget : oracle_->path().steps, nullptr);
            wrong_ = differences_from({expected_, oracle_->engine().memory()});
            if (!wrong_.empty()) return true;
            if (!expected_.outcome.returned()) break;
        }
        return false;
    }

    std::vector<Place> differences_from(const Side& side) {
        return find_differences(side, {actual_, port_.memory()}, oracle_->path().undefined, *port_.hand_runner);
    }

    // Finds the step that produced the first wrong value, and those behind it.
    std::set<StepNumber> find_first_wrong() {
        const Dataflow flow(environment_, *oracle_, case_, call_, entry_.budget);
        if (wrong_[0].kind == Place::Kind::outcome) {
            first_wrong_ = {wrong_[0]};
            return flow.behind(flow.last_step());
        }
        StepNumber first = 0;
        for (const Place place : wrong_) {
            const StepNumber writer = flow.writer_of(place, expected_.cpu, actual_.cpu);
            if (writer != 0 && (first == 0 || writer < first)) {
                first = writer;
                first_wrong_.clear();
            }
            if (writer == first) first_wrong_.push_back(place);
        }
        return flow.behind(first);
    }

    void follow_back(Bisection& found) {
        const std::set<StepNumber> steps = find_first_wrong();
        const auto values = describe(first_wrong_, {expected_, oracle_->engine().memory()}, {actual_, port_.memory()});
        if (steps.empty()) {
            found.reason = fmt::format("the port changes {}, which the original leaves alone", values.at(0).what);
            return;
        }
        found.chain = Dataflow(environment_, *oracle_, case_, call_, entry_.budget, steps).links();
        const Link& link = found.chain.at(0);
        found.culprit = {link.address, link.disassembly, link.execution, link.step, link.inputs, values};
    }

    // Finds the faults that give the first wrong value, and keeps those that come nearest to the port's whole result.
    std::vector<Lookalike> lookalikes() {
        std::set<Address> replaced;
        for (const HandPort* port : hand_ports_) {
            replaced.merge(subject_.program().own_instructions(port->address));
            replaced.merge(subject_.program().callee_instructions(port->address));
        }
        const std::vector<Fault> faults = faults_in(subject_.program(), replaced, {&case_.cpu.fpu.control, 1});
        Planter planter(traced_, faults);
        planter.survey(case_, call_, entry_.budget);

        std::vector<Lookalike> found;
        std::size_t fewest = wrong_.size() - 1;
        u64 tries = max_steps_for_lookalikes / (oracle_->path().steps + 1);
        for (std::size_t i = 0; i < faults.size() && tries > 0; ++i) {
            if (planter.contacts[i] != Planter::Contact::took_effect) continue;
            --tries;
            const Result result = planter.run_with(i, case_, call_, mutant_budget(oracle_->path(), entry_));
            if (result.outcome.reason != actual_.outcome.reason) continue;
            const std::vector<Place> left = differences_from({result, traced_.memory()});
            if (left.size() > fewest || std::ranges::find_first_of(left, first_wrong_) != left.end()) continue;
            if (std::exchange(fewest, left.size()) != left.size()) found.clear();
            const Address address = faults[i].address();
            found.push_back({address, subject_.program().sites.at(address).instruction->text(), faults[i].kind,
                             faults[i].what, left.empty()});
        }
        // Many explanations are none.
        return found.size() > max_lookalikes ? std::vector<Lookalike>() : found;
    }

    const Subject& subject_;
    const lifter::RoutineEntry& entry_;
    const Case& case_;
    std::vector<const HandPort*> hand_ports_;
    Environment environment_;
    LiftedEngine port_, traced_;
    std::optional<Oracle> oracle_;

    std::size_t call_ = 0;
    Result expected_, actual_;
    std::vector<Place> wrong_, first_wrong_;
};

} // namespace

Bisection explain_hand_port(const Subject& subject, const ListedRoutine& routine, const BuiltPort& port,
                            const BuiltPort& traced, const Case& failing, OracleKind oracle) {
    return in_worker([&] { return Inquiry(subject, routine, port, traced, failing, oracle).explain(); });
}

} // namespace podlift::harness
