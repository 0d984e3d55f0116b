#include "lifter/image/image.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    return testing::offer_as_file(
        bytes, size, [](const std::filesystem::path& path) { lifter::load_image(path, {.base = 0x10000000}); });
}
