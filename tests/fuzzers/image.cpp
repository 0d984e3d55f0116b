#include "lifter/image/image.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

// Where it was linked, and moved.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    if (testing::accepts(bytes, size, [](const auto& path) { lifter::load_image(path); }))
        testing::accepts(bytes, size, [](const auto& path) { lifter::load_image(path, {.base = 0x30000000}); });
    return 0;
}
