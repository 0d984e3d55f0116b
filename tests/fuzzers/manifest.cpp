#include "lifter/match/carry.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

// A manifest that is accepted is carried over as by `match`, and the result must be a manifest too.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    static const lifter::Image image = lifter::load_image("code.bin", {.base = 0x401000, .raw = true});
    lifter::Manifest manifest;
    if (!testing::accepts(bytes, size, [&](const auto& path) { manifest = lifter::read_manifest(path); })) return 0;
    const std::string carried = rewrite_manifest(manifest, lifter::match::carry(manifest, image, image), "output");
    lifter::read_manifest(testing::file_with(carried, "output"));
    return 0;
}
