#include "harness/inputs/automatic/callbacks.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/types.hpp"

namespace podlift::harness::automatic {

bool may_call_back(const lifter::Program& program, Address entry) {
    const auto is_open = [&](Address address) {
        const lifter::Site& site = program.sites.at(address);
        return (site.flow == lifter::Flow::call || site.flow == lifter::Flow::jump) &&
               (site.targets.empty() || site.is_open);
    };
    return std::ranges::any_of(program.call_tree(entry), [&](Address function) {
        return std::ranges::any_of(program.functions.at(function).body, is_open);
    });
}

bool has_callbacks(const lifter::Image& image) { return image.import_at(callbacks[0]) != nullptr; }

void add_callbacks(lifter::Image& image) {
    constexpr u8 int3 = 0xcc, mov_eax = 0xb8, ret = 0xc3;
    constexpr std::pair<const char*, i32> results[] = {{"callback_0", 0}, {"callback_1", 1}, {"callback_minus_1", -1}};
    Bytes page(page_size, int3);
    for (std::size_t i = 0; i < callbacks.size(); ++i) {
        u8* const code = &page[callbacks[i] - callbacks[0]];
        code[0] = mov_eax;
        std::memcpy(code + 1, &results[i].second, 4);
        code[5] = ret;
        image.imports.push_back({.name = results[i].first, .address = callbacks[i], .stubbed = true, .ships = true});
    }
    image.segments.push_back({callbacks[0], std::move(page), false});
}

} // namespace podlift::harness::automatic
