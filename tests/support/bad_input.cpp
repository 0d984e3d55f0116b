#include "tests/support/bad_input.hpp"

#include <cstdlib>
#include <random>

#include "support/error.hpp"

namespace podlift::testing {

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

std::string corrupt(std::string original, std::uint64_t seed) {
    static constexpr std::uint32_t edges[] = {0, 1, 0xfff, 0x1000, 0xffff, 0x7fffffff, 0x80000000, 0xfffffff0, ~0U};
    std::mt19937_64 random(seed);
    for (auto changes = 1 + random() % 3; changes > 0 && !original.empty(); --changes) {
        // Headers are at the start, and most worth changing.
        const std::size_t at =
            random() % (random() % 2 == 0 ? original.size() : std::min<std::size_t>(original.size(), 1024));
        const std::size_t elsewhere = random() % original.size(), length = 1 + random() % 12;
        const std::uint32_t edge = edges[random() % std::size(edges)];
        switch (random() % 16) {
        case 0: original.resize(at); break;
        case 1: original.erase(at, length); break;
        case 2: original.insert(at, original.substr(elsewhere, length)); break;
        case 3:
        case 4:
        case 5: original.replace(at & ~std::size_t{3}, 4, reinterpret_cast<const char*>(&edge), 4); break;
        case 6:
        case 7:
        case 8: original[at] = static_cast<char>(random()); break;
        case 9:
        case 10: original[at] = static_cast<char>(original[at] ^ 1 << random() % 8); break;
        default: original[at] = original[elsewhere];
        }
    }
    return original;
}

std::uint64_t rounds(std::uint64_t usual) { return std::getenv("PODLIFT_LONG") != nullptr ? 100 * usual : usual; }

} // namespace podlift::testing
