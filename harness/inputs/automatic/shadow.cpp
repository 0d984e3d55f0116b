#include "harness/inputs/automatic/shadow.hpp"

#include <algorithm>

namespace podlift::harness::automatic {

using enum Term::Form;

Taint ShadowRegisters::read(const RegisterPart& part) const {
    if (part.mask == 0) return {};
    const Register& reg = registers_[part.number];
    if (!reg.is_split)
        return part.mask == ~0U ? reg.whole : reg.whole.shifted(-static_cast<int>(part.shift)).blurred(field);
    if (part.mask == 0xff) return part.shift == 0 ? reg.low : reg.high;
    const Taint word = reg.low + reg.high.shifted(8);
    return part.mask == ~0U ? reg.whole + word : word;
}

void ShadowRegisters::write(const RegisterPart& part, const Taint& taint) {
    Register& reg = registers_[part.number];
    if (part.mask == ~0U) {
        reg.whole = taint;
        reg.is_split = false;
        return;
    }
    if (!reg.is_split) {
        reg.low = reg.whole.blurred(field);
        reg.high = reg.low.shifted(-8);
        reg.is_split = true;
    }
    (part.shift == 0 ? reg.low : reg.high) = taint.blurred(field);
    if (part.mask == 0xffff) reg.high = reg.low.shifted(-8);
}

void ShadowMemory::clear() {
    ++run_;
    taints_.assign(1, {});
}

Taint ShadowMemory::read(Address address, u32 size) {
    Taint sum;
    for (u32 i = 0; i < size;) {
        const Cell& first = cell(address + i);
        u32 length = 1;
        while (i + length < size && first.offset + length <= first.last &&
               cell(address + i + length).taint == first.taint)
            ++length;
        if (first.taint != 0) {
            const Taint& stored = taints_[first.taint];
            if (length == 4 && size == 4) return stored;
            sum = sum + stored.shifted(8 * (static_cast<int>(i % 4) - static_cast<int>(first.offset))).blurred(field);
        }
        i += length;
    }
    return sum;
}

void ShadowMemory::write(Address address, u32 size, const Taint& taint) {
    if (!taint.empty()) taints_.push_back(taint);
    const u32 index = taint.empty() ? 0 : taints_.size() - 1;
    for (u32 i = 0; i < size; ++i) cell(address + i) = {run_, index, i % 4, std::min(size - 1, 3U)};
}

} // namespace podlift::harness::automatic
