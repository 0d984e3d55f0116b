#include "harness/tools/inspect/probe.hpp"

#include <algorithm>
#include <unordered_set>

#include "harness/compare/verdict.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/inspect/recent_zeros.hpp"
#include "harness/trace/event_stream.hpp"

namespace podlift::harness {
namespace {

using Arrangement = std::array<unsigned, 8>;

constexpr u64 cases_to_try = 24;
constexpr Arrangement as_given{0, 1, 2, 3, 4, 5, 6, 7};
constexpr unsigned movable[] = {0, 1, 2, 3, 5, 6, 7};

class ReachedAddresses final : public Observer {
public:
    bool before(Address address, const Paused&) override {
        reached.find_or_make(address, [&] { return address; });
        return true;
    }

    AddressTable<Address> reached;
};

class ZeroReads final : public EventStream {
public:
    explicit ZeroReads(const Environment& environment) : EventStream(environment) {}

    // One place could be a plain variable, whose zero means something.
    std::vector<ZeroTable> tables() const {
        std::map<Address, ZeroTable> by_start;
        for (const auto& [reader, seen] : readers_) {
            if (!seen.found_values && seen.has_moved) by_start.try_emplace(seen.table.first, seen.table);
        }
        std::vector<ZeroTable> found;
        for (const auto& [start, table] : by_start) {
            if (found.empty() || start > found.back().first + 16) found.push_back(table);
        }
        return found;
    }

private:
    struct Seen {
        ZeroTable table;
        bool found_values = false, has_moved = false;
    };

    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        EventStream::begin_call(start, call, memory);
        if (call == 0) written_.clear();
    }

    void on_event(const Event& event, const Paused&) override {
        for (const MemoryAccess& access : event.accesses) {
            if (environment().image.bytes_at(access.address).size() < access.size) continue;
            if (!access.written && !access.operand->memory.is_fixed()) note_read(event, access);
            for (Address word = access.address / 4; access.written && word * 4 < access.range().end; ++word)
                written_.insert(word);
        }
    }

    void note_read(const Event& event, const MemoryAccess& access) {
        const Address reader = event.address, place = access.address,
                      displacement = access.operand->memory.displacement;
        const bool names_table = !environment().image.bytes_at(displacement).empty();
        Seen& seen =
            readers_.try_emplace(reader, Seen{{reader, names_table ? displacement : place, place}}).first->second;
        seen.found_values |=
            written_.contains(place / 4) || std::ranges::any_of(event.bytes_read(access), std::identity());
        seen.has_moved |= place != seen.table.last;
        if (!names_table) seen.table.first = std::min(seen.table.first, place);
        seen.table.last = std::max({seen.table.last, seen.table.first, place});
    }

    std::unordered_set<Address> written_; // dwords, by the running case
    std::map<Address, Seen> readers_;
};

class EntryProbe {
public:
    EntryProbe(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options)
        : entry_(*routine.entry),
          own_(subject.program().own_instructions(*routine.address)),
          environment_(subject.environment_for(routine)) {
        CaseSource source(subject, routine, options);
        // Spread out, since the first cases of a grid are all alike.
        const u64 count = std::min(cases_to_try, entry_.cases);
        for (u64 i = 0; i < count; ++i)
            cases_.push_back(source.make(i * (entry_.cases / count) + i % (entry_.cases / count)));
    }

    Probe run() {
        Probe probe{cases_.size(), yield_of(as_given, cases_.size())};
        ZeroReads zeros(environment_);
        const Case* bad = nullptr;
        for (const Case& each : cases_) {
            if (!is_evidence(unicorn_->run(each, entry_.budget, &zeros), entry_) && bad == nullptr) bad = &each;
        }
        probe.zero_tables = zeros.tables();
        RecentZeros recent(environment_);
        if (bad != nullptr) unicorn_->run(*bad, entry_.budget, &recent);
        probe.zeros_before_a_bad_end = recent.latest_first;
        if (is_good(probe.yield)) return probe;

        const Arrangement best = best_arrangement();
        probe.better_yield = yield_of(best, cases_.size());
        if (is_good(probe.better_yield)) probe.better_from = best;
        return probe;
    }

private:
    bool is_good(const Yield& yield) const {
        return is_enough_evidence(yield.results, cases_.size()) &&
               100.0 * static_cast<double>(yield.covered) >= entry_.coverage * static_cast<double>(own_.size());
    }

    // Up to three exchanges, each time the one that helps most. Getting further counts before returning does.
    Arrangement best_arrangement() {
        const auto merit = [&](const Arrangement& arrangement) {
            const Yield yield = yield_of(arrangement, std::min<std::size_t>(cases_.size(), 6));
            return yield.covered * (6 + yield.results);
        };
        Arrangement best = as_given;
        u64 best_merit = merit(best);
        for (int round = 0; round < 3; ++round) {
            const Arrangement start = best;
            for (const unsigned a : movable) {
                for (const unsigned b : movable) {
                    Arrangement tried = start;
                    std::swap(tried[a], tried[b]);
                    if (const u64 found = a < b ? merit(tried) : 0; found > best_merit) {
                        best = tried;
                        best_merit = found;
                    }
                }
            }
            if (best == start || is_good(yield_of(best, cases_.size()))) break;
        }
        return best;
    }

    Yield yield_of(const Arrangement& from, std::size_t count) {
        const auto arrange = [&](Cpu& cpu) {
            const Cpu given = cpu;
            for (unsigned i = 0; i < 8; ++i)
                cpu.*general_registers[i].member = given.*general_registers[from[i]].member;
        };
        Yield yield;
        ReachedAddresses reach;
        for (Case each : std::span(cases_).first(count)) {
            for (std::size_t call = 0; call < each.call_count(); ++call) arrange(each.cpu_of(call));
            const Result result =
                unicorn_->run(each, from == as_given ? entry_.budget : std::min<u64>(entry_.budget, 500'000), &reach);
            yield.results += is_evidence(result, entry_);
        }
        yield.covered =
            std::ranges::count_if(reach.reached.values(), [&](Address address) { return own_.contains(address); });
        return yield;
    }

    const lifter::RoutineEntry& entry_;
    std::set<Address> own_;
    Environment environment_;
    std::unique_ptr<Engine> unicorn_ = make_unicorn_engine(environment_);
    std::vector<Case> cases_;
};

} // namespace

Probe probe(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options) {
    return in_worker([&] { return EntryProbe(subject, routine, options).run(); });
}

} // namespace podlift::harness
