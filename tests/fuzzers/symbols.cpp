#include "lifter/manifest/manifest.hpp"
#include "lifter/symbols/first_manifest.hpp"
#include "lifter/symbols/symbol_list.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

// A list that is accepted must give a manifest that can be read.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    static const lifter::Image image = lifter::load_image("code.bin", {.base = 0x401000, .raw = true});
    std::vector<lifter::Symbol> symbols;
    if (testing::accepts(bytes, size, [&](const auto& path) { symbols = read_symbol_list(path, image).symbols; }))
        lifter::read_manifest(testing::file_with(first_manifest(image, {}, symbols).text, "output"));
    return 0;
}
