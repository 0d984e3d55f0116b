// Every count here is worked out from the rules in docs/cycles.md.
#include <gtest/gtest.h>

#include "harness/tools/cycles/report.hpp"
#include "tests/harness/tools/cycles/trace.hpp"

namespace podlift::harness::cycles {
namespace {

using enum Processor;

Profile timed(Processor processor, std::string_view code, std::string_view setup = "") {
    return trained_run(trace_code(code, setup), processor);
}

#define EXPECT_CYCLES(expected, ...)                               \
    do {                                                           \
        const Profile counted = timed(__VA_ARGS__);                \
        EXPECT_EQ(counted.cycles, (expected)) << listing(counted); \
    } while (false)

TEST(Pairing, EachFailureHasItsReason) {
    const std::pair<const char*, Alone> pairs[] = {
        {"neg eax | inc ebx", Alone::never_pairs},
        {"test ebx, 1 | inc eax", Alone::never_pairs},
        {"rol eax, 2 | inc ebx", Alone::never_pairs},
        {"mov dword [esi+4], 1 | inc ebx", Alone::displacement_and_immediate},
        {"jc timed_end | inc ebx", Alone::branch},
        {"fld dword [esi] | inc ebx", Alone::x87},
        {"inc ebx | cdq", Alone::next_never_pairs},
        {"inc ebx | cmp byte [buf], 1", Alone::next_displacement_and_immediate},
        {"inc ebx | shr eax, 3", Alone::next_u_only},
        {"inc ebx | mov ax, cx", Alone::next_prefixed},
        {"inc ebx | fxch", Alone::next_x87},
        {"mov al, 1 | mov ah, 2", Alone::contention},
        {"mov [buf], eax | mov ebx, eax", Alone::contention},
        {"push eax | pop ebx", Alone::contention},
        {"pop eax | push ebx", Alone::contention},
        {"push eax | mov ebx, [esp+8]", Alone::contention},
        {"push eax | push esp", Alone::contention},
        {"sub esp, 4 | push eax", Alone::contention},
        {"pop eax | pop eax", Alone::contention},
    };
    for (const auto& [code, why] : pairs) EXPECT_EQ(nth(timed(p54c, code), 0).times_alone(why), 1) << code;
}

TEST(Pairing, ExceptionsToContentionPair) {
    for (const char* code : {"pop eax | pop ebx", "push eax | push 5", "mov ebx, eax | inc eax", "cmp eax, 1 | inc eax",
                             "test eax, 256 | inc ebx", "mov [buf], ebx | mov ecx, ebx", "rcl eax, 1 | inc ebx",
                             "mov eax, [esp+4] | push ebx", "push eax | inc eax", "inc eax | jz near timed_end"}) {
        EXPECT_CYCLES(1, p54c, code);
    }
}

TEST(Pairing, TheP55cRelaxesTheEncodingRules) {
    EXPECT_CYCLES(1, p55c, "mov dword [esi+4], 1 | inc ebx");
    EXPECT_CYCLES(2, p55c, "inc ebx | mov dword [esi+4], 1");
    EXPECT_CYCLES(9 + 1, p55c, "mul ebx | inc ebx | mov ax, cx");
}

TEST(Interlock, OnlyExplicitWritesOfEspStall) {
    EXPECT_CYCLES(3, p54c, "sub esp, 8 | push eax");
    EXPECT_CYCLES(2, p54c, "push eax | mov ebx, [esp]");
    EXPECT_CYCLES(1 + 2 + 1, p54c, "call f | back: pop eax | jmp timed_end | f: ret");
    EXPECT_CYCLES(1 + 3 + 1 + 1, p54c, "call f | back: pop eax | jmp timed_end | f: ret 4");
}

TEST(Interlock, AppliesToLeaAndEndsAfterOneCycle) {
    EXPECT_CYCLES(3, p54c, "mov bl, 1 | lea eax, [ecx+ebx*4]");
    EXPECT_CYCLES(2 + 1, p54c, "add esi, 4 | add eax, [edi] | mov ebx, [esi]");
    EXPECT_CYCLES(1 + 1 + 3, p54c, "add esi, 4 | movzx eax, byte [esi]"); // the 0F byte's cycle covers it
}

TEST(Banks, AddressesAMultipleOf32ApartConflict) {
    EXPECT_EQ(nth(timed(p54c, "mov eax, [esi] | mov ebx, [esi+64]"), 1).lost_to(Stall::bank_conflict).cycles, 1);
    EXPECT_CYCLES(1, p54c, "mov eax, [esi] | mov ebx, [esi+68]");
    EXPECT_CYCLES(1, p54c, "mov eax, [esi] | lea ebx, [esi]");
}

TEST(Misalignment, CrossingADwordAddsThreeCycles) {
    EXPECT_EQ(nth(timed(p54c, "mov eax, [esi+1]"), 0).lost_to(Stall::misaligned), (StallCost{1, 3}));
    EXPECT_CYCLES(1 + 3, p55c, "mov [esi+2], eax");
    EXPECT_CYCLES(3 + 3, p54c, "add [esi+3], eax");
    EXPECT_CYCLES(1 + 3, p54c, "inc ebx | mov eax, [esi+1]");
    EXPECT_CYCLES(1 + 1, p54c, "mov ax, [esi+1]");
    EXPECT_CYCLES(1 + 1 + 3, p54c, "mov ax, [esi+3]");
}

TEST(Misalignment, EightBytesMustNotCrossAMultipleOfEight) {
    EXPECT_CYCLES(1, p54c, "fld qword [esi+8]");
    EXPECT_CYCLES(1 + 3, p54c, "fld qword [esi+4]");
    EXPECT_CYCLES(1 + 3, p55c, "movq mm0, [esi+4]");
}

TEST(Misalignment, TwoInAPairCostMoreThanOneAndLessThanBoth) {
    const u64 cycles = timed(p54c, "mov eax, [esi+1] | mov ebx, [esi+17]").cycles;
    EXPECT_GT(cycles, 1 + 3);
    EXPECT_LT(cycles, 1 + 3 + 3);
}

TEST(Strings, RepeatsAreCounted) {
    EXPECT_CYCLES(1 + 12 + 20, p54c, "rep movsd", "mov ecx, 20");
    EXPECT_CYCLES(2 + 12 + 20, p54c, "cld | rep movsd", "mov ecx, 20");
    EXPECT_CYCLES(1 + 10, p54c, "rep stosd", "xor ecx, ecx");
    EXPECT_CYCLES(1 + 10 + 5 * (1 + 3), p54c, "rep stosd", "mov ecx, 5 | inc edi");
}

TEST(Decoding, TheP55cQueueHidesPrefixesOnlyWhileItIsFull) {
    EXPECT_CYCLES(2 + 1, p55c, "mov ax, bx");
    EXPECT_CYCLES(6 * 3, p55c, "times 3 db 0x66, 0x40, 0x66, 0x43");
    EXPECT_CYCLES(9 + 1, p55c, "mul ebx | inc ax | inc bx");
    EXPECT_CYCLES(3, p55c, "movzx eax, bl");
}

TEST(Decoding, TheP55cQueueHoldsFourInstructions) {
    EXPECT_CYCLES(41 + 2, p55c, "div ebx | inc ax | inc bx | inc ax | inc bx", "mov ebx, 1");
    EXPECT_GT(timed(p55c, "div ebx | inc ax | inc bx | inc ax | inc bx | inc ax | inc bx", "mov ebx, 1").cycles,
              41 + 3);
}

TEST(Decoding, TheP55cDecodesOneLongInstructionACycle) {
    const Profile profile = timed(p55c, "mov dword [buf], 1 | inc ebx");
    EXPECT_EQ(profile.cycles, 2);
    EXPECT_EQ(nth(profile, 0).times_alone(Alone::next_not_decoded), 1);
}

StallCost mispredictions(const Profile& profile, std::size_t index) {
    return nth(profile, index).lost_to(Stall::mispredicted);
}

TEST(Misprediction, ThePenaltyDependsOnProcessorPipeAndKind) {
    const Trace in_u = trace_code("jnc timed_end | nop"), in_v = trace_code("nop | jnc timed_end | nop");
    const Trace jump = trace_code("nop | jmp timed_end | nop");
    EXPECT_EQ(first_run(in_u, p54c).cycles, 1 + 3);
    EXPECT_EQ(first_run(in_v, p54c).cycles, 1 + 4);
    EXPECT_EQ(first_run(jump, p54c).cycles, 1 + 3);
    EXPECT_EQ(first_run(in_u, p55c).cycles, 1 + 4);
    EXPECT_EQ(first_run(in_v, p55c).cycles, 1 + 5);
    EXPECT_EQ(first_run(jump, p55c).cycles, 1 + 4);
    EXPECT_EQ(trained_run(in_v, p54c).cycles, 1);
    EXPECT_EQ(trained_run(in_v, p55c).cycles, 1);
}

TEST(Misprediction, AJumpToTheNextInstructionIsNeverLearnt) {
    EXPECT_CYCLES(1 + 3, p54c, "jmp timed_end");
    EXPECT_CYCLES(1 + 4, p55c, "jmp timed_end");
}

Trace loop_of(int iterations) {
    return trace_code("inc eax | inc ebx | dec ecx | jnz timed_begin", fmt::format("mov ecx, {}", iterations));
}

TEST(Misprediction, ALoopMissesItsFirstTurnAndItsExit) {
    EXPECT_EQ(first_run(loop_of(10), p54c).cycles, 10 * 2 + 2 * 4);
    EXPECT_EQ(first_run(loop_of(10), p55c).cycles, 10 * 2 + 2 * 5);
    EXPECT_EQ(trained_run(loop_of(10), p54c).cycles, 10 * 2 + 4);
}

TEST(Misprediction, TheP55cLearnsTheExitOfUpToFiveIterations) {
    EXPECT_EQ(trained_run(loop_of(5), p55c).cycles, 5 * 2);
    EXPECT_EQ(trained_run(loop_of(6), p55c).cycles, 6 * 2 + 5);
    EXPECT_EQ(trained_run(loop_of(5), p54c).cycles, 5 * 2 + 4);
}

// The third instruction jumps once in `period` of 40 iterations.
Trace sometimes_taken(int period) {
    return trace_code(
        fmt::format("neg ebx | test al, {} | jz skip | neg ebx | skip: neg edx | dec eax | jnz timed_begin",
                    period - 1),
        "mov eax, 40");
}

TEST(Misprediction, TheP54cCounterLeapsFromNoEntryToStronglyTaken) {
    // Its states are 3, 2, 3, 2...: every fall-through is missed.
    EXPECT_EQ(mispredictions(trained_run(sometimes_taken(2), p54c), 2).times, 20);
    // 0 (taken, missed), 3 (missed), 2 (missed), 1.
    EXPECT_EQ(mispredictions(trained_run(sometimes_taken(4), p54c), 2).times, 30);
    EXPECT_EQ(mispredictions(trained_run(sometimes_taken(4), p55c), 2).times, 0);
}

TEST(Misprediction, OnlyTheP55cPredictsAReturnToAnotherCaller) {
    const Trace trace = trace_code("neg eax | call f | neg eax | call f | neg eax | jmp timed_end | f: neg ebx | ret");
    EXPECT_EQ(mispredictions(trained_run(trace, p54c), 7), (StallCost{2, 2 * 3}));
    EXPECT_EQ(mispredictions(trained_run(trace, p55c), 7), StallCost{});
}

TEST(Misprediction, TheP55cReturnStackIsFourDeep) {
    const auto missed_by_outermost_return = [](int depth) {
        const auto code = fmt::format(
            "call f | jmp timed_end | f: | %rep {} | call $+9 | times 3 nop | ret | %endrep | ret", depth - 1);
        return mispredictions(timed(p55c, code), 6).times;
    };
    EXPECT_EQ(missed_by_outermost_return(4), 0);
    EXPECT_EQ(missed_by_outermost_return(5), 1);
}

TEST(Misprediction, TheP54cKeepsFourBranchesThatShareASet) {
    // Each block is 64 bytes after the last, and takes two cycles.
    const auto blocks = [](int count) {
        return timed(p54c, fmt::format("%rep {} | neg eax | jmp short $+62 | times 60 int3 | %endrep", count)).cycles;
    };
    EXPECT_EQ(blocks(4), 4 * 2);
    EXPECT_GE(blocks(5), 5 * 2 + 3);
}

TEST(Misprediction, TheP54cAppliesAnEntryToWhateverSlotComesNext) {
    // The jc falls through three times, so the jmp is filed under its slot. Then it jumps three times. The first
    // finds the pipeline refilling and lowers the jmp's counter to 2; the second sets that entry off at `odd`.
    const Trace trace = trace_code(
        "neg ebx | shr eax, 1 | jc odd | jmp next | odd: neg edx | next: neg ebp | dec ecx | jnz timed_begin",
        "mov eax, 0b111000 | mov ecx, 6");
    EXPECT_EQ(mispredictions(first_run(trace, p54c), 4), (StallCost{1, 3}));
    EXPECT_EQ(mispredictions(first_run(trace, p55c), 4), StallCost{});
}

TEST(Misprediction, LoopTakesItsPublishedHighValueAtTheExit) {
    EXPECT_CYCLES(4 * 1 + 3 * 5 + 10, p54c, "neg eax | loop timed_begin", "mov ecx, 4");
}

constexpr auto two_values = "fld1 | fld1";

std::string with_control_word(u16 word) { return fmt::format("push {} | fldcw [esp] | {}", word, two_values); }

TEST(Division, TakesItsTimeFromPrecisionControl) {
    EXPECT_CYCLES(19, p54c, "fdiv qword [esi]", with_control_word(0x07f));
    EXPECT_CYCLES(33, p54c, "fdiv dword [esi]", with_control_word(0x27f));
    EXPECT_CYCLES(39, p54c, "fdiv st0, st1", with_control_word(0x37f));
    EXPECT_CYCLES(22, p54c, "fidiv dword [esi]", with_control_word(0x07f));
}

TEST(Division, IntegerCodeRunsInAllButItsFirstCycle) {
    EXPECT_CYCLES(39, p54c, "fdiv st0, st1 | times 38 neg eax", two_values);
    EXPECT_CYCLES(40, p54c, "fdiv st0, st1 | times 39 neg eax", two_values);
    EXPECT_CYCLES(39 + 1 + 2, p54c, "fdiv st0, st1 | times 30 neg eax | fstp dword [esi]", two_values);
}

TEST(Division, X87CodeSharesOnlyItsLastTwoCyclesAndBlocksWhatFollows) {
    const Profile profile = timed(p54c, "fdiv st0, st1 | fld dword [esi] | times 10 neg eax", two_values);
    EXPECT_EQ(profile.cycles, 37 + 1 + 10);
    EXPECT_EQ(nth(profile, 1).lost_to(Stall::x87_busy).cycles, 36);
}

TEST(Division, AnIntegerMultiplyWaitsForIt) {
    EXPECT_CYCLES(39 + 9, p54c, "fdiv st0, st1 | imul ebx", two_values);
    EXPECT_CYCLES(70 + 9, p54c, "fsqrt | mul ebx", two_values);
    EXPECT_CYCLES(1 + 9, p54c, "fadd st0, st1 | mul ebx", two_values);
}

TEST(X87, FxchIsFreeOnlyBeforeAnotherX87Instruction) {
    EXPECT_CYCLES(2, p54c, "fchs | fxch | fchs", two_values);
    EXPECT_CYCLES(3, p54c, "fchs | fxch | inc eax", two_values);
}

TEST(X87, ReadinessFollowsTheValue) {
    EXPECT_CYCLES(3 + 1, p54c, "fadd st1, st0 | fld st1", two_values);
    EXPECT_CYCLES(3, p54c, "fadd st1, st0 | fld st0", two_values);
    EXPECT_CYCLES(3 + 1, p54c, "fadd st1, st0 | fincstp | fchs", two_values);
    EXPECT_CYCLES(3 + 1 + 6, p54c, "fadd st0, st1 | fistp dword [esi]", two_values);
}

TEST(X87, FnstswOverlapsEarlierIntegerCode) {
    EXPECT_CYCLES(1 + 6, p54c, "fcom st1 | fnstsw ax", two_values);
    EXPECT_CYCLES(1 + 6, p54c, "fcom st1 | times 4 neg ebx | fnstsw ax", two_values);
    EXPECT_CYCLES(1 + 9 + 2, p54c, "fcom st1 | mul ebx | fnstsw ax", two_values);
}

TEST(Mmx, TheMultiplierHasALatencyOfThreeAndStartsOneACycle) {
    EXPECT_CYCLES(3 + 1, p55c, "pmullw mm0, mm1 | paddw mm2, mm0");
    EXPECT_CYCLES(3 + 1 + 1, p55c, "pmaddwd mm0, mm1 | movq [esi], mm0");
    const Profile three = timed(p55c, "pmullw mm0, mm7 | pmulhw mm1, mm7 | pmaddwd mm2, mm7");
    EXPECT_EQ(three.cycles, 2 + 3);
    EXPECT_EQ(nth(three, 0).times_alone(Alone::mmx_unit), 1);
}

TEST(Mmx, AProductCanHoldUpTheVPipe) {
    const Profile profile = timed(p55c, "pmullw mm0, mm1 | nop | nop | paddw mm2, mm0");
    EXPECT_EQ(profile.cycles, 3 + 1);
    EXPECT_EQ(nth(profile, 3).in_v, 1);
    EXPECT_EQ(nth(profile, 3).lost_to(Stall::operand).cycles, 2);
}

TEST(Mmx, PairingRules) {
    EXPECT_CYCLES(1, p55c, "psllw mm0, 1 | paddw mm1, mm2");
    EXPECT_CYCLES(2, p55c, "psllw mm0, 1 | punpcklbw mm1, mm2");
    EXPECT_CYCLES(2, p55c, "movq mm0, [esi] | inc eax");
    EXPECT_CYCLES(2, p55c, "pxor mm1, mm1 | movd mm0, eax");
    EXPECT_CYCLES(3, p55c, "pxor mm0, mm0 | movd eax, mm0");
}

TEST(Mmx, SwitchingToAndFromTheX87IsSlow) {
    EXPECT_CYCLES(1 + 58 + 2, p55c, "emms | fld1");
    EXPECT_CYCLES(2 + 38 + 1, p55c, "fld1 | pxor mm0, mm0");
}

} // namespace
} // namespace podlift::harness::cycles
