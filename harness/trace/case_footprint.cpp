#include "harness/trace/case_footprint.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "harness/trace/event_stream.hpp"

namespace podlift::harness {
namespace {

class Recorder final : public EventStream {
public:
    explicit Recorder(const Environment& environment) : EventStream(environment) {}

    std::unordered_map<Address, std::bitset<page_size>> pages;
    std::vector<Address> first_reads, first_writes;

private:
    void touch(const MemoryAccess& access) {
        for (Address byte = access.address; byte != access.address + access.size; ++byte) {
            if (const Address page = byte & ~(page_size - 1); page != last_page_) {
                if (!memory().can_read(byte, 1) || page == return_address) continue;
                last_page_ = page;
                last_touched_ = &pages[page];
            }
            auto touched = (*last_touched_)[byte % page_size];
            if (!touched) (access.read ? first_reads : first_writes).push_back(byte);
            touched = true;
        }
    }

    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        EventStream::begin_call(start, call, memory);
        if (call == 0) return;
        for (const Patch& patch : start.patches_of(call)) touch({patch.address, static_cast<u32>(patch.bytes.size())});
    }

    void on_event(const Event& event, const Paused&) override {
        const auto& instruction = event.footprint->instruction;
        if (instruction && event.execution == 1) touch({event.address, instruction->length, true});
        // A stub reads the address to which it returns.
        if (!instruction) touch({event.before.esp, 4, true});
        for (const MemoryAccess& access : event.accesses) {
            if (access.read) touch(access);
        }
        for (const MemoryAccess& access : event.accesses) {
            if (!access.read) touch(access);
        }
    }

    Interest interest_in(const Footprint& what) override {
        return what.instruction ? Interest::accesses : Interest::whole_cpu;
    }

    Address last_page_ = 1; // No page has this address.
    std::bitset<page_size>* last_touched_ = nullptr;
};

} // namespace

CaseFootprint footprint_of(const Environment& environment, Engine& engine, const Case& start, u64 budget) {
    const Space& memory = engine.memory();
    Recorder recorder(environment);
    CaseFootprint footprint{.result = engine.run(start, budget, &recorder)};
    for (const auto& [page, bytes] : recorder.pages) footprint.pages.insert(page);
    engine.load(start);
    for (const Address address : recorder.first_reads) {
        const auto original = environment.image.bytes_at(address);
        if (!original.empty() && original[0] == *memory.host(address)) continue;
        append_byte(footprint.reads, address, *memory.host(address));
    }
    std::ranges::sort(recorder.first_writes);
    for (const Address address : recorder.first_writes)
        append_byte(footprint.overwritten, address, *memory.host(address));
    return footprint;
}

} // namespace podlift::harness
