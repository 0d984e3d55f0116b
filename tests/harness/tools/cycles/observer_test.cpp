#include "harness/tools/cycles/observer.hpp"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <cstring>

#include "harness/engines/native/native_engine.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/cycles/report.hpp"
#include "tests/harness/tools/cycles/trace.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness::cycles {
namespace {

using enum Processor;

constexpr Address entry = 0x401000, stack_top = 0x10000ffc, data = 0x4f0000;
constexpr u64 budget = 100000;

Patch dwords(Address address, const std::vector<u32>& values) {
    Patch patch{address, Bytes(values.size() * 4)};
    std::memcpy(patch.bytes.data(), values.data(), patch.bytes.size());
    return patch;
}

Case case_at(Address address) {
    return {.cpu = {.esp = stack_top, .esi = data, .edi = data + 0x1000, .eip = address},
            .memory = {{{0x10000000, 0x1000}}, {dwords(stack_top, {return_address})}}};
}

lifter::Image image_of(std::string code) {
    const testing::ScratchDir folder;
    std::ranges::replace(code, '|', '\n');
    testing::assemble_pe(folder / "a.exe", code);
    return lifter::load_image(folder / "a.exe");
}

struct CountedCase {
    Result result;
    Profile profile;
};

CountedCase count_on_unicorn(const lifter::Image& image, const Case& start, Processor processor = p54c) {
    const Environment environment{image};
    const auto engine = make_unicorn_engine(environment);
    CycleObserver observer(processor, environment);
    const Result result = engine->run(start, budget, &observer);
    return {result, observer.profile};
}

// The first return has no entry in the branch target buffer.
constexpr u64 cold_return = 2 + 3;

TEST(Observer, SeesAddressesRepeatsAndTheControlWord) {
    const lifter::Image image = image_of(
        "mov eax, [esi] | mov ebx, [edi] | mov ecx, 7 | neg eax | rep movsd | fld dword [esi+2] | fld1 | "
        "fdiv st1, st0 | fcompp | ret");
    Case start = case_at(entry);
    start.cpu.fpu.control = 0x07f;
    const Profile profile = count_on_unicorn(image, start).profile;
    EXPECT_EQ(profile.cycles, 2 + 1 + 1 + (12 + 7) + (1 + 1 + 3) + 2 + 19 + 1 + cold_return) << listing(profile);
}

TEST(Observer, DoesNotCountAnInstructionThatFaults) {
    const auto [result, profile] = count_on_unicorn(image_of("neg eax | neg ebx | div ecx | ret"), case_at(entry));
    EXPECT_EQ(result.outcome.reason, Reason::divide);
    EXPECT_EQ(profile.cycles, 2);
}

TEST(Observer, FollowsCodeThatPatchesItself) {
    // The second pass loads from a misaligned address, and runs cwde (3 cycles) in place of cdq (2).
    const lifter::Image image = image_of(
        "mov ecx, 2 | top: mov ebx, [esi+4] | patched: cdq | inc byte [top+2] | dec byte [patched] | loop top | ret");
    const Profile profile = count_on_unicorn(image, case_at(entry)).profile;
    EXPECT_EQ(nth(profile, 1).lost_to(Stall::misaligned).times, 1);
    EXPECT_EQ(nth(profile, 2).cycles, 2 + 3);
}

TEST(Observer, EachCallIsARunAndThePredictorStaysTrained) {
    Case start = case_at(entry);
    start.next_calls.push_back({start.cpu, {}});
    const Profile profile = count_on_unicorn(image_of("neg eax | ret"), start).profile;
    EXPECT_EQ(profile.runs, (std::map<u64, u64>{{1 + 2, 1}, {1 + cold_return, 1}}));
}

// One row of 64 iterations of a kernel in kernels.exe.
Case span_case(Address kernel, const std::vector<u32>& record) {
    Case start = case_at(kernel);
    start.cpu.ecx = 1;
    start.cpu.edx = 0x500000;
    start.memory.patches.push_back(dwords(data, record));
    return start;
}

Case affine_span(u32 texel_column) { return span_case(0x401100, {0, 0, 0, texel_column, 128, 0, 1, 0}); }
Case perspective_span() { return span_case(0x401200, {0, 64, 0, 1 << 28, 0, 0, data + 0x800, 0}); }

void expect_iterations_of(u64 cycles, const Case& start) {
    const lifter::Image image = lifter::load_image(testing::build_dir() / "kernels.exe");
    for (const Processor processor : {p54c, p55c}) {
        const auto [result, profile] = count_on_unicorn(image, start, processor);
        ASSERT_TRUE(result.outcome.returned());
        ASSERT_EQ(profile.loops.size(), 1);
        EXPECT_EQ(profile.loops.begin()->second.iterations, 63);
        EXPECT_EQ(profile.loops.begin()->second.typical(), cycles) << listing(profile);
    }
}

TEST(Observer, CountsTheAffineSpanKernel) {
    // A pair; an interlock and a two-cycle pair; adc from memory; a load that adc cannot join; three pairs.
    expect_iterations_of(1 + 3 + 2 + 1 + 3, affine_span(8));
    // The texel shares a bank with the step that is read beside it.
    expect_iterations_of(1 + 4 + 2 + 1 + 3, affine_span(0));
}

TEST(Observer, CountsThePerspectiveSpanKernel) {
    // The table's address; two loads; fmul and fadd to a store; fadd to a store; two texels; the loop's end.
    expect_iterations_of(9 + 2 + (3 + 3 + 1 + 2) + (3 + 1 + 2) + 5 + 6 + 1, perspective_span());
}

TEST(Observer, GivesTheSameProfileOnTheHostCpu) {
    if (native_engine_obstacle()) GTEST_SKIP() << *native_engine_obstacle();
    const lifter::Image image = lifter::load_image(testing::build_dir() / "kernels.exe");
    const std::string on_host = in_worker([&]() -> std::string {
        const Environment environment{image};
        NativeEngine engine(environment);
        CycleObserver observer(p54c, environment);
        confine_worker();
        engine.run(perspective_span(), budget, &observer);
        return to_json(observer.profile).dump();
    });
    EXPECT_EQ(nlohmann::json::parse(on_host), to_json(count_on_unicorn(image, perspective_span()).profile));
}

} // namespace
} // namespace podlift::harness::cycles
