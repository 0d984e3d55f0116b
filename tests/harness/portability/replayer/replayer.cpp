// Runs recorded calls on the port that it is linked with, and counts those whose result is not the recorded one.
// It needs only the runtime, so that it builds wherever a port does.
#include <sys/mman.h>

#include <cstdio>
#include <cstring>

#include "../recording.hpp"
#include "runtime/page_tables.hpp"
#include "runtime/port_interface.hpp"

extern "C" const PodliftPort podlift_port;

namespace {

using namespace podlift;

template <class Value>
bool read(std::FILE* file, Value& value) {
    return std::fread(&value, sizeof value, 1, file) == 1;
}

bool is_alike(Cpu actual, const testing::CallHeader& call) {
    actual.flags =
        Flags::unpack((actual.flags.pack() & ~call.undefined_flags) | (call.after.flags.pack() & call.undefined_flags));
    for (unsigned i = 0; i < 8; ++i) {
        if (!call.keeps_popped_registers && call.after.fpu.is_empty(i)) actual.fpu.st(i) = call.after.fpu.st(i);
    }
    return actual == call.after;
}

} // namespace

int main(int count, char** words) {
    std::FILE* const file = count == 2 ? std::fopen(words[1], "rb") : nullptr;
    void* const space = mmap(nullptr, podlift_port.headroom + (std::size_t{1} << 32), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (file == nullptr || space == MAP_FAILED) return 2;
    u8* const base = static_cast<u8*>(space) + podlift_port.headroom;

    int calls = 0, wrong = 0;
    testing::Page page;
    for (testing::CallHeader call; read(file, call); ++calls) {
        for (u32 i = 0; i < call.pages_before && read(file, page); ++i) {
            podlift_port.map(base, page.address, page_size, access::read | access::write | access::execute);
            std::memcpy(base + page.address, page.bytes, page_size);
        }
        Cpu cpu = call.before;
        Outcome outcome;
        podlift_port.run(podlift_port.find(call.routine), base, &cpu, nullptr, nullptr, &outcome);
        bool is_right = outcome.returned() && is_alike(cpu, call);
        for (u32 i = 0; i < call.pages_after && read(file, page); ++i)
            is_right &= std::memcmp(base + page.address, page.bytes, page_size) == 0;
        wrong += !is_right;
    }
    std::fclose(file);
    std::printf("%d calls, %d wrong\n", calls, wrong);
}
