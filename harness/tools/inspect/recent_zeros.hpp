#pragma once

#include <algorithm>

#include "harness/trace/event_stream.hpp"

namespace podlift::harness {

// Keeps the last few places of the image from which a zero was read. A pointer or a table that the program sets up
// at run time is zero in the file, and is read shortly before a run goes wrong.
class RecentZeros final : public EventStream {
public:
    explicit RecentZeros(const Environment& environment) : EventStream(environment) {}

    void note(Address address) {
        constexpr std::size_t remembered = 8;
        std::erase(latest_first, address);
        latest_first.insert(latest_first.begin(), address);
        latest_first.resize(std::min(latest_first.size(), remembered));
    }

    std::vector<Address> latest_first;

private:
    // Of a table, only the start is likely to stand in the code that fills it.
    void on_event(const Event& event, const Paused&) override {
        const lifter::Image& image = environment().image;
        for (const MemoryAccess& access : event.accesses) {
            if (!access.read || image.bytes_at(access.address).size() < access.size) continue;
            if (std::ranges::any_of(event.bytes_read(access), std::identity())) continue;
            const Address displacement = access.operand->memory.displacement;
            note(image.bytes_at(displacement).empty() ? access.address : displacement);
        }
    }
};

} // namespace podlift::harness
