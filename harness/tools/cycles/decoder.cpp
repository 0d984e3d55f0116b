#include "harness/tools/cycles/decoder.hpp"

#include <algorithm>
#include <array>

namespace podlift::harness::cycles {
namespace {

// The P54C spends a cycle on each prefix, unless a recent slot kept the pipes busy meanwhile.
class ShadowDecoder final : public Decoder {
public:
    Cycle take(const TimedOperation& operation, Cycle now) override {
        if (operation.prefix_clocks + operation.escape_clocks == 0) return now;
        const Cycle prefixes = exposed(operation.prefix_clocks, prefix_reach);
        return now + prefixes + exposed(operation.escape_clocks, escape_reach);
    }

    bool has_ready(const TimedOperation&, Cycle) const override { return true; }

    void slot_ran(unsigned, Cycle start, Cycle end, bool) override {
        for (unsigned age = prefix_reach - 1; age > 0; --age) spare_[age] = spare_[age - 1];
        spare_[0] = end > start ? end - start - 1 : 0;
    }

    void restart(Cycle) override { spare_ = {}; }

private:
    Cycle exposed(Cycle clocks, unsigned reach) {
        for (unsigned age = reach; age-- > 0;) {
            const Cycle hidden = std::min(clocks, spare_[age]);
            spare_[age] -= hidden;
            clocks -= hidden;
        }
        return clocks;
    }

    std::array<Cycle, prefix_reach> spare_{}; // of the last slots, the newest first
};

// The P55C decodes ahead into a queue, so a delay shows only when that runs dry.
class QueueDecoder final : public Decoder {
public:
    Cycle take(const TimedOperation& operation, Cycle now) override {
        const Cycle arrival = arrival_of(operation);
        const bool came_second = arrival + 1 == free_from_;
        has_room_for_second_ = !came_second && is_short(operation) && !operation.has_size_prefix;
        free_from_ = arrival + 1;
        ++taken_;
        return std::max(now, arrival);
    }

    bool has_ready(const TimedOperation& operation, Cycle start) const override {
        return arrival_of(operation) <= start;
    }

    void slot_ran(unsigned instructions, Cycle start, Cycle, bool jumped) override {
        for (unsigned i = 1; i <= instructions; ++i) vacant_from_[(taken_ - i) % queue_length] = start + 1;
        if (jumped) has_room_for_second_ = false;
    }

    void restart(Cycle now) override {
        free_from_ = now;
        has_room_for_second_ = false;
        vacant_from_ = {};
    }

private:
    static bool is_short(const TimedOperation& operation) { return operation.length <= longest_decoded_in_pairs; }

    Cycle arrival_of(const TimedOperation& operation) const {
        const bool comes_second = has_room_for_second_ && is_short(operation) && operation.prefix_clocks == 0;
        const Cycle decoded = comes_second ? free_from_ - 1 : free_from_ + operation.prefix_clocks;
        return std::max(decoded, vacant_from_[taken_ % queue_length]);
    }

    Cycle free_from_ = 0;
    bool has_room_for_second_ = false;
    u64 taken_ = 0;
    std::array<Cycle, queue_length> vacant_from_{};
};

} // namespace

std::unique_ptr<Decoder> make_decoder(Processor processor) {
    if (processor == Processor::p54c) return std::make_unique<ShadowDecoder>();
    return std::make_unique<QueueDecoder>();
}

} // namespace podlift::harness::cycles
