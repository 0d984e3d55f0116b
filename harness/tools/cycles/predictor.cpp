#include "harness/tools/cycles/predictor.hpp"

#include <array>
#include <random>
#include <utility>

namespace podlift::harness::cycles {
namespace {

constexpr u8 weakly_taken = 2, strongly_taken = 3;

void count(u8& counter, bool taken) {
    if (taken && counter < strongly_taken) ++counter;
    if (!taken && counter > 0) --counter;
}

// The branch target buffer. The low bits of a key choose its set.
template <class State, unsigned ways>
class TargetBuffer {
public:
    struct Entry {
        bool used = false;
        u32 key = 0;
        Address target = 0;
        State state{};
    };

    Entry* find(u32 key) {
        for (Entry& entry : sets_[key % sets_.size()]) {
            if (entry.key == key && entry.used) return &entry;
        }
        return nullptr;
    }

    void add(u32 key, Address target, const State& state) { victim(key) = {true, key, target, state}; }

private:
    Entry& victim(u32 key) {
        auto& set = sets_[key % sets_.size()];
        for (Entry& entry : set) {
            if (!entry.used) return entry;
        }
        return set[random_() % ways];
    }

    static constexpr unsigned entries = 256;
    std::array<std::array<Entry, ways>, entries / ways> sets_{};
    std::minstd_rand random_; // never seeded, so that a count can be repeated
};

// The P54C files a branch under the slot that ran before it, so it can also predict a jump where there is none.
class CounterPredictor final : public Predictor {
public:
    bool foresaw(Address first, const TimedOperation& last, Address next) override {
        const Address key = std::exchange(previous_slot_, first);
        const bool taken = jumps(last, next);
        auto* entry = buffer_.find(key);
        const bool expects_jump = entry != nullptr && entry->state >= weakly_taken && !refilling_;
        const bool right = expects_jump ? taken && entry->target == next : !taken;
        if (entry != nullptr) {
            count(entry->state, taken);
            entry->used = entry->state != 0;
            if (taken) entry->target = next;
        } else if (taken && next != last.next()) {
            buffer_.add(key, next, strongly_taken);
        }
        refilling_ = !right;
        return right;
    }

    void restart() override {
        previous_slot_ = 0;
        refilling_ = false;
    }

private:
    TargetBuffer<u8, 4> buffer_;
    Address previous_slot_ = 0;
    bool refilling_ = false; // no target can be fetched in the slot after a misprediction
};

// The P55C learns patterns, and keeps the last return addresses.
class PatternPredictor final : public Predictor {
public:
    bool foresaw(Address, const TimedOperation& last, Address next) override {
        if (last.transfer == Transfer::none) return true;
        const u32 key = (last.next() - 1) >> 2;
        const bool taken = jumps(last, next);
        if (last.transfer == Transfer::call) returns_[++depth_ % returns_.size()] = last.next();
        const Address stacked = last.transfer == Transfer::ret ? returns_[depth_-- % returns_.size()] : 0;

        auto* entry = buffer_.find(key);
        if (entry == nullptr) {
            if (taken && next != last.next()) buffer_.add(key, next, Pattern());
            return !taken;
        }
        const Address target = last.transfer == Transfer::ret ? stacked : entry->target;
        const bool right = entry->state.expects_jump(last.transfer) ? taken && target == next : !taken;
        entry->state.learn(taken);
        if (taken) entry->target = next;
        return right;
    }

    void restart() override {}

private:
    struct Pattern {
        u8 history = 0b1111; // the newest outcome is bit 0
        std::array<u8, 16> counters{};

        Pattern() { counters.fill(weakly_taken); }

        bool expects_jump(Transfer transfer) const {
            if (transfer == Transfer::counted) return (history & 1) != 0;
            return transfer != Transfer::conditional || counters[history] >= weakly_taken;
        }

        void learn(bool taken) {
            count(counters[history], taken);
            history = (history * 2 + taken) % counters.size();
        }
    };

    TargetBuffer<Pattern, 16> buffer_;
    std::array<Address, 4> returns_{};
    unsigned depth_ = 0;
};

} // namespace

std::unique_ptr<Predictor> make_predictor(Processor processor) {
    if (processor == Processor::p54c) return std::make_unique<CounterPredictor>();
    return std::make_unique<PatternPredictor>();
}

} // namespace podlift::harness::cycles
