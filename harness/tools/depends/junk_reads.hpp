#pragma once

#include <set>

#include "harness/tools/depends/areas.hpp"
#include "harness/tools/depends/byte_set.hpp"
#include "harness/trace/event_stream.hpp"

namespace podlift::harness {

// What the routines that Lua calls have stored. A case does not show a store that changes nothing, such as a table's
// zeros.
class SetupStores final : public EventStream {
public:
    explicit SetupStores(const lifter::Image& image) : EventStream({image}) {}

    ByteSet take() { return std::exchange(stored_, {}); }

private:
    void on_event(const Event& event, const Paused&) override {
        for (const MemoryAccess& access : event.accesses) {
            if (access.written) stored_.insert(access.address, access.size);
        }
    }

    ByteSet stored_;
};

// The junk that a case has read before it was overwritten.
struct JunkReads {
    struct Bits {
        u32 mask = 0;
        std::set<Address> readers;
    };
    struct Memory {
        ByteSet bytes;
        std::set<Address> readers;
    };
    std::array<Bits, 8> registers;
    Bits flags;
    std::map<JunkSource, Memory> memory;
};

class JunkTracker final : public EventStream {
public:
    // `setup_stores` are those of the set-up's calls, and `case_stores` those of one case's.
    JunkTracker(const Environment& environment, ByteSet setup_stores)
        : EventStream(environment), setup_stores_(std::move(setup_stores)) {}

    void begin_case(const Case& start, const AreaMap& areas, ByteSet case_stores);
    void begin_call(const Case& start, std::size_t call, const Space& memory) override;

    const JunkReads& reads() const { return reads_; }

private:
    Interest interest_in(const Footprint& footprint) override;
    void on_event(const Event& event, const Paused& after) override;
    void on_access(Address instruction, const MemoryAccess& access);
    void on_stub(Address address, const lifter::StubEntry& stub, const Cpu& cpu);
    bool is_set(Address address, JunkKind kind) const;

    const AreaMap* areas_ = nullptr;
    std::shared_ptr<const Layer> setup_;
    ByteSet setup_stores_, case_stores_, set_by_setup_, set_by_case_;
    std::array<u32, 8> unset_bits_{};
    u32 unset_flags_ = 0;
    JunkReads reads_;
};

} // namespace podlift::harness
