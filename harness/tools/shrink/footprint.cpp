#include "harness/tools/shrink/footprint.hpp"

#include <bitset>
#include <unordered_map>

#include "harness/trace/event_stream.hpp"

namespace podlift::harness {
namespace {

class Recorder final : public EventStream {
public:
    explicit Recorder(const Environment& environment) : EventStream(environment) {}

    void touch(const MemoryAccess& access) {
        for (Address byte = access.address; byte != access.address + access.size; ++byte) {
            if (!memory().can_read(byte, 1)) continue;
            auto touched = pages[byte & ~(page_size - 1)][byte % page_size];
            if (!touched && access.read) first_reads.push_back(byte);
            touched = true;
        }
    }

    std::unordered_map<Address, std::bitset<page_size>> pages;
    std::vector<Address> first_reads;

private:
    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        EventStream::begin_call(start, call, memory);
        if (call == 0) return;
        for (const Patch& patch : start.patches_of(call)) touch({patch.address, static_cast<u32>(patch.bytes.size())});
    }

    void on_event(const Event& event, const Paused&) override {
        if (const auto& instruction = event.footprint->instruction) touch({event.address, instruction->length, true});
        for (const MemoryAccess& access : event.accesses) touch(access);
    }
};

} // namespace

CaseFootprint footprint_of(const Environment& environment, Engine& engine, const Case& start, u64 budget) {
    const Space& memory = engine.memory();
    Recorder recorder(environment);
    engine.run(start, budget, &recorder);
    for (const Watch& watch : start.watches) recorder.touch({watch.address, watch.size});

    CaseFootprint footprint;
    for (const auto& [page, bytes] : recorder.pages) footprint.pages.insert(page);
    engine.load(start);
    for (const Address address : recorder.first_reads) {
        const auto original = environment.image.bytes_at(address);
        if (address >= return_address || (!original.empty() && original[0] == *memory.host(address))) continue;
        append_byte(footprint.reads, address, *memory.host(address));
    }
    return footprint;
}

} // namespace podlift::harness
