#include <array>

#include "harness/snapshot/dump.hpp"

using namespace podlift;

extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    try {
        const harness::Dump dump({reinterpret_cast<const char*>(bytes), size});
        std::array<u8, page_size> page{};
        for (const harness::Dump::Range& range : dump.memory()) dump.read(range.end() - page_size / 2, page);
    } catch (const Error&) {
        return 0; // That is the right answer to bad input.
    }
    return 0;
}
