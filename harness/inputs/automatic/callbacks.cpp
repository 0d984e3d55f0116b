#include "harness/inputs/automatic/callbacks.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "lifter/image/dispatcher.hpp"
#include "runtime/thread_cells.hpp"
#include "runtime/types.hpp"

namespace podlift::harness::automatic {

bool may_call_back(const lifter::Program& program, Address entry) {
    const auto is_open = [&](Address address) {
        const lifter::Site& site = program.sites.at(address);
        return (site.flow == lifter::Flow::call || site.flow == lifter::Flow::jump) &&
               (site.targets.empty() || site.is_open) && !lifter::dispatcher::contains(address);
    };
    return std::ranges::any_of(program.call_tree(entry), [&](Address function) {
        return std::ranges::any_of(program.functions.at(function).body, is_open);
    });
}

void add_callbacks(lifter::Image& image, const lifter::Program& program) {
    constexpr u8 int3 = 0xcc, mov_eax = 0xb8, load_eax = 0xa1, ret = 0xc3, ret_popping = 0xc2;
    Bytes page(page_size, int3);
    const auto add = [&](std::string name, Address address, u8 opcode, u32 operand, u16 pops) {
        u8* const code = &page.at(address - constant_callbacks[0]);
        code[0] = opcode;
        std::memcpy(code + 1, &operand, sizeof operand);
        code[5] = pops == 0 ? ret : ret_popping;
        if (pops != 0) std::memcpy(code + 6, &pops, sizeof pops);
        image.imports.push_back({.name = std::move(name), .address = address, .stubbed = true, .ships = true});
    };
    add("callback_0", constant_callbacks[0], mov_eax, 0, 0);
    add("callback_1", constant_callbacks[1], mov_eax, 1, 0);
    add("callback_minus_1", constant_callbacks[2], mov_eax, -1, 0);
    std::set<u16> pops{0};
    for (const auto& [address, site] : program.sites) pops.insert(site.expected_pops);
    for (const u16 bytes : pops)
        add(fmt::format("callback_popping_{}", bytes), callback_popping(bytes), load_eax, thread_cell::callback_result,
            bytes);

    const auto place = std::ranges::upper_bound(image.segments, constant_callbacks[0], {}, &lifter::Segment::address);
    image.segments.insert(place, {constant_callbacks[0], std::move(page), false});
}

} // namespace podlift::harness::automatic
