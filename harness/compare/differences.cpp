#include "harness/compare/differences.hpp"

#include <algorithm>
#include <cstring>

#include "harness/engines/port/hand_runner.hpp"

namespace podlift::harness {
namespace {

using enum Place::Kind;

// A port may have an image of its own, and a byte that neither side has changed is no result of the call.
class UnchangedImageBytes {
public:
    // Below the imports, only the image can be executed.
    UnchangedImageBytes(const Space& oracle, const Space& port, Address page)
        : is_image_(page < lifter::import_area && oracle.is_executable(page)),
          by_oracle_(oracle.changes_to_image(page)),
          by_port_(port.changes_to_image(page)) {}

    bool contains(Address address) const {
        return is_image_ && !std::ranges::binary_search(by_oracle_, address) &&
               !std::ranges::binary_search(by_port_, address);
    }

private:
    bool is_image_;
    std::vector<Address> by_oracle_, by_port_;
};

void find_memory_differences(const Space& oracle, const Space& port, const Undefined& undefined, std::size_t limit,
                             std::vector<Place>& found) {
    std::vector<Address> pages;
    const auto check = [&](Address page) {
        if (std::memcmp(oracle.host(page), port.host(page), page_size) != 0) pages.push_back(page);
    };
    for (const Address page : oracle.touched_pages()) check(page);
    for (const Address page : port.touched_pages()) {
        if (!oracle.is_touched(page)) check(page);
    }
    std::ranges::sort(pages);
    for (const Address page : pages) {
        const UnchangedImageBytes unchanged(oracle, port, page);
        for (Address address = page; address != page + page_size && limit > 0; ++address) {
            if (!bytes_differ(oracle, port, address, undefined) || unchanged.contains(address)) continue;
            found.push_back({memory, address});
            --limit;
        }
    }
}

} // namespace

void find_register_differences(const Cpu& a, const Cpu& b, std::vector<Place>& found) {
    for (u32 i = 0; i < 8; ++i) {
        if (a.*general_registers[i].member != b.*general_registers[i].member) found.push_back({general, i});
    }
    if (a.ds != b.ds) found.push_back({segment, static_cast<u32>(Segment::ds)});
    if (a.es != b.es) found.push_back({segment, static_cast<u32>(Segment::es)});
}

void find_flag_differences(const Cpu& a, const Cpu& b, u32 undefined, std::vector<Place>& found) {
    for (u32 bits = (a.flags.pack() ^ b.flags.pack()) & ~undefined; bits != 0; bits &= bits - 1)
        found.push_back({flag, bits & -bits});
}

void find_x87_differences(const x87::State& a, const x87::State& b, PoppedRegisters popped, std::vector<Place>& found) {
    for (u32 n = 0; n < 8; ++n) {
        const bool counts = popped == PoppedRegisters::compared || ((a.occupied & b.occupied) >> n & 1) != 0;
        if (counts && a.registers[n] != b.registers[n]) found.push_back({x87_register, n});
    }
    if (a.occupied != b.occupied) found.push_back({x87_tags});
    if (a.status != b.status) found.push_back({x87_status});
    if (a.control != b.control) found.push_back({x87_control});
}

bool bytes_differ(const Space& oracle, const Space& port, Address address, const Undefined& undefined) {
    const u8 expected = *oracle.host(address), actual = *port.host(address);
    if (expected == actual) return false;
    const auto pushed = undefined.memory.find(address);
    return pushed == undefined.memory.end() || !pushed->second.is_still_there(expected) ||
           !pushed->second.is_still_there(actual);
}

std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    PoppedRegisters popped, std::size_t byte_limit) {
    std::vector<Place> found;
    const Result &a = oracle.result, &b = port.result;
    if (a.outcome.reason != b.outcome.reason) found.push_back({outcome});
    if (b.outcome.kind() == OutcomeKind::crash || b.outcome.kind() == OutcomeKind::budget)
        return found; // it left no state

    if (a.cpu.eip != b.cpu.eip) found.push_back({eip});
    find_register_differences(a.cpu, b.cpu, found);
    if (a.outcome.returned() && b.outcome.returned()) {
        find_flag_differences(a.cpu, b.cpu, undefined.flags, found);
        find_x87_differences(a.cpu.fpu, b.cpu.fpu, popped, found);
    }
    if (a.calls != b.calls)
        found.push_back({call, static_cast<u32>(std::ranges::mismatch(a.calls, b.calls).in1 - a.calls.begin())});
    find_memory_differences(oracle.memory, port.memory, undefined, byte_limit, found);
    return found;
}

std::vector<Place> find_differences(const Side& oracle, const Side& port, const Undefined& undefined,
                                    const HandRunner& hand_ports) {
    const Result result = hand_ports.excused(oracle.result, port.result);
    std::vector<Place> places =
        find_differences(oracle, {result, port.memory}, undefined, PoppedRegisters::ignored, ~std::size_t{0});
    const auto is_open = hand_ports.open_memory(oracle);
    std::erase_if(places, [&](Place place) { return place.kind == memory && is_open(place.index); });
    return places;
}

} // namespace podlift::harness
