#include "lifter/analysis/interface.hpp"
#include "lifter/emit/function_text.hpp"
#include "lifter/match/matcher.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

// The bytes are code, which is followed, analysed, matched with itself, and written as C++.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    Bytes page(bytes, bytes + size);
    page.resize(0x1000, 0xcc); // zeros would be 2,000 more instructions
    testing::accepts(page.data(), page.size(), [size](const std::filesystem::path& path) {
        constexpr Address entry = 0x401000;
        const lifter::Image image = lifter::load_image(path, {.base = entry, .raw = true});
        const lifter::Program program = recover_program(image, {entry}, {}, {});
        lifter::Interfaces(program).of(entry);
        lifter::match::Matcher(image, image, {entry}).find(entry);
        if (size % 8 != 0) return; // making the names takes far longer than all the rest
        const lifter::Names names(image, program, {}, {});
        std::vector<lifter::Trap> traps;
        for (const auto& [address, function] : program.functions)
            function_text(image, program, names, function, nullptr, traps);
    });
    return 0;
}
