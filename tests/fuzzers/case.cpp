#include "harness/cases/case_file.hpp"
#include "tests/fuzzers/fuzzer.hpp"

using namespace podlift;

extern "C" int LLVMFuzzerTestOneInput(const u8* bytes, std::size_t size) {
    testing::accepts(bytes, size, harness::read_case);
    return 0;
}
