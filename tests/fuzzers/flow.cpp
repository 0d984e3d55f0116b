#include "lifter/analysis/interface.hpp"
#include "lifter/emit/function_text.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

// The bytes are code, which is followed, analysed and written as C++.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    return testing::offer_as_file(bytes, size, [](const std::filesystem::path& path) {
        constexpr Address entry = 0x401000;
        const lifter::Image image = lifter::load_image(path, {.base = entry, .raw = true});
        const lifter::Program program = recover_program(image, {entry}, {}, {});
        lifter::Interfaces(program).of(entry);
        const lifter::Names names(image, program, {}, {});
        std::vector<lifter::Trap> traps;
        for (const auto& [address, function] : program.functions)
            function_text(image, program, names, function, nullptr, traps);
    });
}
