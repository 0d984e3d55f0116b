#include "harness/inputs/recorded/variation.hpp"

#include <algorithm>
#include <cstring>

#include "harness/cases/random.hpp"
#include "lifter/isa/register.hpp"

namespace podlift::harness {
namespace {

class Variation {
public:
    Variation(const lifter::Image& image, Case& start, Random& random) : image_(image), case_(start), random_(random) {}

    // False if the place that it has drawn is not to be changed.
    bool change_something() {
        std::vector<Patch>& patches = case_.memory.patches;
        return patches.empty() || random_.up_to(2) == 0 ? change_register()
                                                        : change_word(patches[random_.up_to(patches.size() - 1)]);
    }

private:
    bool is_pointer(u32 value) const {
        const auto holds_it = [&](const Region& region) { return region.range().contains(value); };
        return value == return_address || !image_.bytes_at(value).empty() ||
               std::ranges::any_of(case_.setup->regions, holds_it) ||
               std::ranges::any_of(case_.memory.regions, holds_it);
    }

    // Most changes are small, as they are between one frame and the next.
    u32 changed(u32 value) {
        const auto bit = [&](unsigned highest) { return 1U << random_.up_to(highest); };
        switch (random_.up_to(7)) {
        case 0: return value + 1;
        case 1: return value - 1;
        case 2: return value + bit(16);
        case 3: return value - bit(16);
        case 4: return value ^ bit(7);
        case 5: return value ^ bit(31);
        case 6: return static_cast<i32>(value) / 2;
        default: return random_.up_to(1) == 0 ? 0 : 0 - value;
        }
    }

    bool change_register() {
        const u64 number = random_.up_to(7);
        u32& value = case_.cpu.*general_registers[number].member;
        if (number == lifter::reg::esp.number || is_pointer(value)) return false;
        value = changed(value);
        return true;
    }

    bool change_word(Patch& patch) {
        if (patch.bytes.empty()) return false;
        const Address drawn = patch.address + random_.up_to(patch.bytes.size() - 1);
        const u32 offset = std::max(drawn & ~3U, patch.address) - patch.address;
        const std::size_t size = std::min<std::size_t>(patch.bytes.size() - offset, 4);
        u32 value = 0;
        std::memcpy(&value, &patch.bytes[offset], size);
        const bool is_return_address =
            ByteRange::at(case_.cpu.esp, 4).overlaps(ByteRange::at(patch.address + offset, size));
        if (image_.in_code_section(drawn) || is_return_address || (size == 4 && is_pointer(value))) return false;
        value = changed(value);
        std::memcpy(&patch.bytes[offset], &value, size);
        return true;
    }

    const lifter::Image& image_;
    Case& case_;
    Random& random_;
};

} // namespace

Case varied_call(const lifter::Image& image, const Fixture& recording, u64 seed, u64 index) {
    constexpr int max_changes = 6, max_tries = 60;
    Random random(scramble(scramble(seed) ^ (index + golden_gamma)));
    Case start = recording.cases.at(index % recording.cases.size()).start;
    start.is_astray = true;
    Variation variation(image, start, random);
    u64 changes = 1 + random.up_to(max_changes - 1);
    for (int tries = 0; changes > 0 && tries < max_tries; ++tries) changes -= variation.change_something() ? 1 : 0;
    return start;
}

} // namespace podlift::harness
