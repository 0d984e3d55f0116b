#include "tests/x87/host.hpp"

namespace podlift::x87::test {
namespace {

constexpr std::size_t status_offset = 4, tags_offset = 8, registers_offset = 28;

} // namespace

bool host_is_amd() {
#ifdef __x86_64__
    return __builtin_cpu_is("amd") && std::getenv("PODLIFT_ANY_MAKER") == nullptr;
#else
    return false;
#endif
}

HostFrame::HostFrame(const Situation& situation) {
    const auto& [fpu, flags, memory] = situation;
    std::uint16_t tags = 0;
    for (unsigned n = 0; n < 8; ++n) tags |= ((fpu.occupied >> n & 1) != 0 ? 0 : 3) << 2 * n;
    std::memcpy(image.data(), &fpu.control, 2);
    std::memcpy(&image[status_offset], &fpu.status, 2);
    std::memcpy(&image[tags_offset], &tags, 2);
    for (unsigned i = 0; i < 8; ++i) std::memcpy(&image[registers_offset + 10 * i], &fpu.st(i), 10);
    eflags = flags.cf | flags.pf << 2 | flags.af << 4 | flags.zf << 6 | flags.sf << 7 | flags.of << 11;
}

void HostFrame::copy_to(Situation& situation) const {
    State& fpu = situation.fpu;
    std::uint16_t tags = 0;
    std::memcpy(&fpu.control, image.data(), 2);
    std::memcpy(&fpu.status, &image[status_offset], 2);
    std::memcpy(&tags, &image[tags_offset], 2);
    fpu.occupied = 0;
    for (unsigned n = 0; n < 8; ++n) fpu.occupied |= ((tags >> 2 * n & 3) != 3) << n;
    for (unsigned i = 0; i < 8; ++i) std::memcpy(static_cast<void*>(&fpu.st(i)), &image[registers_offset + 10 * i], 10);
    const auto flag = [&](int bit) { return (eflags >> bit & 1) != 0; };
    situation.flags = {flag(0), flag(2), flag(4), flag(6), flag(7), flag(11)};
}

} // namespace podlift::x87::test
