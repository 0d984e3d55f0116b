#include "harness/tools/depends/areas.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace podlift::harness {
namespace {

using enum JunkKind;

Address address_of(const Area& area) { return area.range.begin; }

void add(Areas& areas, Address from, Address to, const std::string& name, std::optional<JunkSource> junk) {
    if (from < to) areas.push_back({{from, to}, name, std::move(junk)});
}

// Where the zeros that end the section start. A whole qword is left to the last value, whose top may be zero.
Address start_of_zeros(const lifter::Image& image, const lifter::Section& section) {
    const Address end = section.address + section.size;
    const auto is_writable = [&](const lifter::Segment& segment) {
        return segment.writable && section.address >= segment.address && section.address < segment.end();
    };
    const auto bytes = image.read(section.address, section.size);
    if (section.code || !bytes || std::ranges::none_of(image.segments, is_writable)) return end;
    const auto used = static_cast<u32>(bytes->rend() - std::find_if(bytes->rbegin(), bytes->rend(), std::identity()));
    return std::min(end, section.address + (used + 7) / 8 * 8);
}

// Prefers a name that is the same in every case.
std::string buffer_name(const Case& start, const Space& memory, ByteRange buffer, std::size_t number) {
    constexpr u32 searched_arguments = 8;
    for (const Watch& watch : start.watches) {
        if (buffer.contains(watch.address)) return fmt::format("the buffer \"{}\"", watch.name);
    }
    for (const auto& [name, member] : general_registers) {
        if (buffer.contains(start.cpu.*member)) return fmt::format("the buffer at {}", name);
    }
    for (u32 i = 0; i < searched_arguments; ++i) {
        if (buffer.contains(dword_or_zero(memory, start.cpu.esp + 4 + 4 * i)))
            return fmt::format("the buffer at stack{}", i);
    }
    return fmt::format("buffer {}", number);
}

void add_region(Areas& areas, const Region& region, const Case& start, const Space& memory) {
    const ByteRange pages = region.range();
    const auto junk = [&](JunkKind kind, const std::string& name) {
        return region.junk == 0 ? std::nullopt : std::optional(JunkSource{kind, name});
    };
    if (pages.contains(start.cpu.esp)) {
        add(areas, region.address, start.cpu.esp, "the stack", junk(stale_stack, "stale stack"));
        add(areas, start.cpu.esp, pages.end, "the caller's stack",
            junk(callers_stack, "the stack beyond the arguments"));
        return;
    }
    const std::vector<ByteRange>& buffers = start.junk.buffers;
    const auto noted =
        std::ranges::find_if(buffers, [&](ByteRange each) { return each.size() > 0 && pages.contains(each.begin); });
    const ByteRange buffer = noted == buffers.end() ? pages : *noted;
    const std::string name = noted == buffers.end() ? fmt::format("memory from {:#x} on", region.address)
                                                    : buffer_name(start, memory, buffer, noted - buffers.begin() + 1);
    const std::string before = "memory before " + name, after = "memory after " + name;
    add(areas, region.address, buffer.begin, before, junk(beyond_buffer, before));
    add(areas, buffer.begin, buffer.end, name, junk(unset_buffer, "unset bytes of " + name));
    add(areas, buffer.end, pages.end, after, junk(beyond_buffer, after));
}

} // namespace

Areas image_areas(const Subject& subject) {
    Areas areas;
    for (const lifter::Section& section : subject.image().sections) {
        std::map<Address, std::string> starts{{section.address, "memory in " + section.name}};
        for (const auto& [name, address] : subject.manifest().globals) {
            if (address - section.address < section.size) starts[address] = fmt::format("memory from {} on", name);
        }
        const Address zeros = start_of_zeros(subject.image(), section);
        for (auto part = starts.begin(); part != starts.end(); ++part) {
            const auto& [from, name] = *part;
            const Address to =
                std::next(part) == starts.end() ? section.address + section.size : std::next(part)->first;
            add(areas, from, std::min(to, zeros), name, std::nullopt);
            add(areas, std::max(from, zeros), to, name, JunkSource{unset_global, "unset " + name});
        }
    }
    std::ranges::sort(areas, {}, address_of);
    return areas;
}

Areas case_areas(const Case& start, const Space& memory) {
    Areas areas;
    for (const Layer* layer : {start.setup.get(), &start.memory}) {
        for (const Region& region : layer->regions) add_region(areas, region, start, memory);
    }
    std::ranges::sort(areas, {}, address_of);
    return areas;
}

const Area* AreaMap::find(Address address) const {
    for (const Areas* areas : {&own, &image}) {
        const auto after = std::ranges::upper_bound(*areas, address, {}, address_of);
        if (after != areas->begin() && after[-1].range.contains(address)) return &after[-1];
    }
    return nullptr;
}

} // namespace podlift::harness
