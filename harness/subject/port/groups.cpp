#include "harness/subject/port/groups.hpp"

#include <algorithm>
#include <bit>

namespace podlift::harness {

std::vector<std::vector<std::string>> groups_of_routine_files(const lifter::Sources& sources) {
    const auto is_routine_file = [](const std::string& name) {
        return name.starts_with("routines/") && name.ends_with(".cpp");
    };
    std::size_t total = 0;
    for (const auto& [name, text] : sources) total += is_routine_file(name) ? text.size() : 0;
    // A small port still has work for several cores. The larger size is that of about 700 instructions.
    constexpr std::size_t smallest = 1 << 13, largest = 1 << 16;
    const std::size_t usual = std::clamp(std::bit_floor(total / 4), smallest, largest);

    std::vector<std::vector<std::string>> groups;
    std::size_t size = 2 * usual;
    for (const auto& [name, text] : sources) {
        if (!is_routine_file(name)) continue;
        const bool starts_group = size >= usual / 2 && std::hash<std::string>()(name) % 4 == 0;
        if (starts_group || size + text.size() > 2 * usual) {
            groups.emplace_back();
            size = 0;
        }
        groups.back().push_back(name);
        size += text.size();
    }
    return groups;
}

} // namespace podlift::harness
