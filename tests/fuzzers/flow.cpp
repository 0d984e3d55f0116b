#include "lifter/analysis/interface.hpp"
#include "lifter/emit/function_text.hpp"
#include "lifter/match/matcher.hpp"

using namespace podlift;

// The bytes are code, which is followed, analysed, matched with itself, and written as C++. None of that may fail.
extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    constexpr Address entry = 0x401000;
    Bytes page(bytes, bytes + size);
    page.resize(0x1000, 0xcc); // zeros would be 2,000 more instructions
    const lifter::Image image{.segments = {{entry, page, true}},
                              .sections = {{"code", entry, static_cast<u32>(std::min(size, page.size())), true}}};
    const lifter::Program program = recover_program(image, {entry}, {}, {});
    lifter::Interfaces(program).of(entry);
    if (size % 8 != 0) return 0; // the rest takes far longer

    lifter::match::Matcher(image, image, {entry}).find(entry);
    const lifter::Names names(image, program, {}, {});
    lifter::FunctionWriter writer(image, program, names);
    for (const auto& [address, function] : program.functions) writer.text(function);
    return 0;
}
