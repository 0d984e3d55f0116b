#include "harness/tools/record/calls.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/engines/state_text.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/trace/excerpt.hpp"
#include "harness/trace/path.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

// Tells when control enters a listed routine. A jump back to a routine's start, with the same stack, is no new call.
class CallFinder : public Observer {
public:
    CallFinder(const Subject& subject, const Environment& environment) {
        for (const ListedRoutine& routine : subject.routines()) {
            if (!routine.obstacle && !environment.stubs.contains(*routine.address))
                listed_.emplace(*routine.address, &routine);
        }
    }

    bool before(Address address, const Paused& engine) override {
        const Address esp = engine.general_register(lifter::reg::esp.number);
        while (!open_.empty() && open_.back().esp < esp) open_.pop_back();
        bool is_novel = false;
        const ListedRoutine* const routine = places_.find_or_make(address, [&] {
            is_novel = true;
            return listed_.contains(address) ? listed_.at(address) : nullptr;
        });
        const auto is_this_call = [&](const OpenCall& call) { return call.entry == address && call.esp == esp; };
        if (routine != nullptr && std::ranges::none_of(open_, is_this_call)) {
            open_.push_back({address, esp, calls[address].count++});
            on_call(*routine, open_.back().number, engine);
        }
        if (is_novel) {
            for (const OpenCall& call : open_) calls[call.entry].novel.insert(call.number);
        }
        return true;
    }

    std::map<Address, CallsOfRoutine> calls;

protected:
    ~CallFinder() = default;

    virtual void on_call(const ListedRoutine& /*routine*/, u64 /*number*/, const Paused& /*engine*/) {}

private:
    struct OpenCall {
        Address entry = 0, esp = 0;
        u64 number = 0;
    };

    std::map<Address, const ListedRoutine*> listed_;
    AddressTable<const ListedRoutine*> places_;
    std::vector<OpenCall> open_;
};

class Surveyor final : public CallFinder {
public:
    Surveyor(const Subject& subject, const Environment& environment)
        : CallFinder(subject, environment), path(environment, subject.program()) {}

    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        path.begin_call(start, call, memory);
    }

    bool before(Address address, const Paused& engine) override {
        return path.before(address, engine) && CallFinder::before(address, engine);
    }

    Path path;
};

// Each chosen call runs once more on an engine of its own, which shows the memory that it needs.
class Cutter final : public CallFinder {
public:
    Cutter(const Subject& subject, const Environment& environment, const std::map<Address, std::set<u64>>& chosen)
        : CallFinder(subject, environment), environment_(environment), chosen_(chosen) {}

    void begin_call(const Case& start, std::size_t, const Space& memory) override {
        first_ = &start;
        memory_ = &memory;
    }

    std::map<Address, std::vector<Case>> finish() {
        for (auto& [entry, cases] : cases_) {
            const std::shared_ptr<const Layer> setup = excerpts_.at(entry).setup();
            for (Case& each : cases) each.setup = setup;
        }
        return std::move(cases_);
    }

private:
    void on_call(const ListedRoutine& routine, u64 number, const Paused& engine) override {
        const Address entry = *routine.address;
        if (!chosen_.contains(entry) || !chosen_.at(entry).contains(number)) return;
        Case call{.routine = routine.name(), .index = number, .cpu = engine.cpu(), .setup = first_->setup};
        call.cpu.eip = entry;
        call.memory.regions = first_->memory.regions;
        call.watches = first_->watches;
        for (const Address page : memory_->touched_pages())
            call.memory.patches.push_back({page, Bytes(memory_->host(page), memory_->host(page) + page_size)});
        if (!memory_->can_write(call.cpu.esp, 4)) return;
        call.memory.patches.push_back(dword_patch(call.cpu.esp, return_address));

        Excerpt& excerpt =
            excerpts_.try_emplace(entry, environment_, *unicorn_, Excerpt::Overwritten::junk).first->second;
        Case taken = excerpt.take(call, budget_of_a_recording);
        if (is_evidence(excerpt.result(), *routine.entry)) cases_[entry].push_back(std::move(taken));
    }

    const Environment& environment_;
    const std::map<Address, std::set<u64>>& chosen_;
    std::unique_ptr<Engine> unicorn_ = make_unicorn_engine(environment_);
    const Case* first_ = nullptr;
    const Space* memory_ = nullptr;
    std::map<Address, Excerpt> excerpts_;
    std::map<Address, std::vector<Case>> cases_;
};

std::string bad_end_text(const Subject& subject, const Result& result) {
    const Snapshot& snapshot = *subject.snapshot();
    const Address eip = result.cpu.eip;
    if (const lifter::Import* import = import_that_stopped(subject.image(), result.outcome, eip))
        return fmt::format("it came to the import {0}. Give that a stub with [import.{0}]",
                           lifter::toml_key(import->name));
    if (result.outcome.reason == Reason::budget)
        return fmt::format("it ran for over {} instructions, and may be waiting for something", budget_of_a_recording);
    if (result.outcome.reason == Reason::memory && result.outcome.detail == eip && snapshot.is_in_ranges(eip)) {
        return fmt::format("it went to {}, which is not the binary's code. List the routine that goes there in `stubs`",
                           snapshot.place_text(eip));
    }
    return outcome_text(result.outcome, eip);
}

} // namespace

CallSurvey survey_calls(const Subject& subject, const FirstCall& first) {
    return in_worker([&] {
        const Environment environment = subject.environment_for(*first.routine);
        Surveyor surveyor(subject, environment);
        const Result result = make_unicorn_engine(environment)->run(first.start, budget_of_a_recording, &surveyor);
        CallSurvey survey{std::move(surveyor.calls), surveyor.path.unforeseen};
        if (!result.outcome.returned()) survey.bad_end = bad_end_text(subject, result);
        return survey;
    });
}

std::map<Address, std::vector<Case>> cut_out_calls(const Subject& subject, const FirstCall& first,
                                                   const std::map<Address, std::set<u64>>& chosen) {
    std::map<Address, std::vector<Case>> all = in_worker([&] {
        const Environment environment = subject.environment_for(*first.routine);
        Cutter cutter(subject, environment, chosen);
        make_unicorn_engine(environment)->run(first.start, budget_of_a_recording, &cutter);
        return cutter.finish();
    });
    // On their way from the worker, the cases have each got a copy of their set-up.
    for (auto& [entry, cases] : all) {
        for (Case& each : cases) each.setup = cases.front().setup;
    }
    return all;
}

} // namespace podlift::harness
