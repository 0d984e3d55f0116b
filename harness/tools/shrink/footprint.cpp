#include "harness/tools/shrink/footprint.hpp"

#include <bitset>
#include <unordered_map>

#include "harness/engines/code_cache.hpp"

namespace podlift::harness {
namespace {

struct Decoded {
    Decoded(const Environment&, Address, std::optional<lifter::Operation> decoded) : instruction(std::move(decoded)) {}

    std::optional<lifter::Operation> instruction;
};

class Recorder final : public Observer {
public:
    Recorder(const Environment& environment, const Space& memory) : memory_(memory), code_(environment, memory) {}

    bool before(Address address, const Paused& engine) override {
        const auto& instruction = code_.at(address).instruction;
        if (!instruction) return true;
        Cpu before;
        engine.read_integers(before);
        Cpu after = before; // of a repeated instruction: as far as it can go
        after.ecx -= std::min(before.ecx, longest_repeat);
        touch({address, instruction->length, true});
        for (const MemoryAccess& access : memory_accesses(*instruction, before, &after)) touch(access);
        return true;
    }

    void touch(const MemoryAccess& access) {
        for (Address byte = access.address; byte != access.address + access.size; ++byte) {
            if (!memory_.can_read(byte, 1)) continue;
            auto touched = pages[byte & ~(page_size - 1)][byte % page_size];
            if (!touched && access.read) first_reads.push_back(byte);
            touched = true;
        }
    }

    std::unordered_map<Address, std::bitset<page_size>> pages;
    std::vector<Address> first_reads;

private:
    static constexpr u32 longest_repeat = 0x10000;

    const Space& memory_;
    CodeCache<Decoded> code_;
};

} // namespace

CaseFootprint footprint_of(const Environment& environment, Engine& engine, const Case& start, u64 budget) {
    const Space& memory = engine.memory();
    Recorder recorder(environment, memory);
    for (std::size_t call = 0; call <= start.next_calls.size(); ++call) {
        engine.load(start, call);
        for (std::size_t i = 0; call > 0 && i < start.next_calls[call - 1].patches.size(); ++i) {
            const Patch& patch = start.next_calls[call - 1].patches[i];
            recorder.touch({patch.address, static_cast<u32>(patch.bytes.size())});
        }
        engine.execute(budget, &recorder);
    }

    for (const Watch& watch : start.watches) recorder.touch({watch.address, watch.size});

    CaseFootprint footprint;
    for (const auto& [page, bytes] : recorder.pages) footprint.pages.insert(page);
    engine.load(start);
    std::vector<Patch>& reads = footprint.reads;
    for (const Address address : recorder.first_reads) {
        const auto original = environment.image.bytes_at(address);
        if (address >= return_address || (!original.empty() && original[0] == *memory.host(address))) continue;
        if (reads.empty() || reads.back().address + reads.back().bytes.size() != address)
            reads.push_back({address, {}});
        reads.back().bytes.push_back(*memory.host(address));
    }
    return footprint;
}

} // namespace podlift::harness
