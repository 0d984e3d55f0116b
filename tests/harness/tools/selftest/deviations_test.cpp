#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unicorn/unicorn.h>
#include <regex>

#include <algorithm>

#include "harness/engines/native/native_engine.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/selftest/form_cases.hpp"
#include "harness/tools/selftest/selftest.hpp"

namespace podlift::harness::selftest {
namespace {

using Kind = Place::Kind;

struct Evidence {
    Deviation deviation;
    Bytes code;        // the last instruction is the one that deviates
    Kind shows_in;     // where the uncorrected oracle is wrong
    const char* fault; // what the faulty port has in place of the statement {0}
    u32 offset = 0;    // of that instruction
};

constexpr const char* forget_flags = "{0} fpu.clex();";
constexpr const char* flip_last_place = "{0} machine.cpu.fpu.st(0).significand ^= 1;";

// In the order of the table. Each fault lies in the very thing that is corrected.
const Evidence evidence[] = {
    {Deviation::x87_status, {0xd8, 0xc1}, Kind::x87_status, forget_flags},           // fadd st0, st1
    {Deviation::x87_stack_fault, {0xd9, 0xe0}, Kind::x87_register, flip_last_place}, // fchs
    {Deviation::x87_empty_destination,
     {0xdd, 0xd1},
     Kind::x87_tags, // fst st1
     "{{ const auto tags = machine.cpu.fpu.occupied; {0} machine.cpu.fpu.occupied = tags; }}"},
    {Deviation::x87_odd_operand, {0xd9, 0x03}, Kind::x87_register, flip_last_place},                // fld dword [ebx]
    {Deviation::x87_unmasked, {0xd8, 0xf1}, Kind::outcome, "machine.cpu.fpu.control |= 0x3f; {0}"}, // fdiv st0, st1
    {Deviation::transcendental, {0xd9, 0xfe}, Kind::x87_register, flip_last_place},                 // fsin
    {Deviation::remainder, {0xd9, 0xf8}, Kind::x87_register, flip_last_place},
    {Deviation::scale, {0xd9, 0xfd}, Kind::x87_register, flip_last_place},
    {Deviation::extract, {0xd9, 0xf4}, Kind::x87_register, flip_last_place},
    {Deviation::bcd_store, {0xdf, 0x33}, Kind::memory, "{0} mem.u8(ebx + 9) = 0;"},
    {Deviation::constant, {0xd9, 0xeb}, Kind::x87_register, flip_last_place}, // fldpi
    {Deviation::stack_rotation, {0xd9, 0xf7}, Kind::x87_status, "{0} machine.cpu.fpu.status &= ~0x4500;"},
    {Deviation::environment, {0xd9, 0x33}, Kind::x87_control, "{0} mem.u16(ebx + 2) = 0;"},
    {Deviation::control_word, {0xd9, 0x2b}, Kind::x87_control, "{0} machine.cpu.fpu.control = mem.u16(ebx);"},
    {Deviation::compare_flags, {0xdb, 0xf1}, Kind::flag, "{{ const bool of = flags.of; {0} flags.of = of; }}"},
    {Deviation::mmx_exponent,
     {0x0f, 0xfc, 0xc1},
     Kind::x87_register, // paddb mm0, mm1
     "{0} cpu.ret(); machine.cpu.fpu.registers[0].sign_exponent = 0; return;"},
    {Deviation::emms,
     {0x0f, 0x77},
     Kind::x87_status,
     "{{ const auto status = machine.cpu.fpu.status; {0} machine.cpu.fpu.status = status; }}"},
    {Deviation::test_alias, {0xf6, 0xc9, 0x81}, Kind::outcome, "test(flags, cl, 0x80);"},
    {Deviation::protection, {0xec}, Kind::outcome, "al = 0;"},                     // in al, dx
    {Deviation::split_store, {0x89, 0x0b}, Kind::memory, "mem.u8(ebx) = cl; {0}"}, // mov [ebx], ecx
    {Deviation::late_fault, {0x0f, 0xc7, 0x0b}, Kind::general, "++eax; {0}"},      // cmpxchg8b [ebx]
    {Deviation::hint_nop, {0x0f, 0x18, 0xc3}, Kind::outcome, "stop(Reason::invalid_opcode);"},
    {Deviation::return_pops, {0xc2, 0x00, 0x80}, Kind::general, "return cpu.ret(-0x8000); {0}"},
    {Deviation::enter, {0xc8, 0x00, 0x10, 0x00}, Kind::outcome, "stack.push(ebp); ebp = esp; esp -= 0x1000;"},
    {Deviation::iret, {0xcf}, Kind::general, "return cpu.jump(pop_far_return(stack, 4)); {0}"},
    {Deviation::push_order, {0x60}, Kind::memory, "mem.u32(esp - 32) = edi; {0}"},
    {Deviation::locked_neg, {0xf0, 0xf7, 0x1b}, Kind::flag, "{0} flags.sf = !flags.sf;"},
    {Deviation::needless_access, {0x0f, 0x60, 0x03}, Kind::outcome, "mem.u64(ebx).load(); {0}"}, // punpcklbw
    {Deviation::bit_scan, {0xf3, 0x0f, 0xbd, 0xca}, Kind::general, "{0} ecx = 31 - ecx;"},       // rep bsr
    {Deviation::native_transcendental, {0xd9, 0xff}, Kind::x87_register, flip_last_place},       // fcos
    {Deviation::native_pointers,
     {0xd9, 0x03, 0xd9, 0x33},
     Kind::memory,
     "{0} mem.u8(ebx + 12) = 1;",
     2},                                                                                            // fld, fnstenv
    {Deviation::native_selector_push, {0x06}, Kind::memory, "{0} mem.u8(esp + 2) = 1;"},            // push es
    {Deviation::native_bit_scan, {0xf3, 0x0f, 0xbc, 0xca}, Kind::flag, "{0} flags.zf = ecx == 0;"}, // rep bsf
    {Deviation::native_partial_access, {0xdb, 0x3b}, Kind::memory, "mem.u8(ebx) = 1; {0}"},         // fstp tbyte
};
static_assert(std::extent_v<decltype(evidence)> == std::size(deviations));

constexpr u64 most_cases = 5000;

const Suite& suite() {
    static const Suite made([] {
        std::vector<Form> forms;
        for (const Evidence& row : evidence) forms.emplace_back(row.code);
        return forms;
    }());
    return made;
}

// One port with every fault. It runs the reference model, whose state the faults can reach.
const std::filesystem::path& faulty_port() {
    static const std::filesystem::path library = [] {
        lifter::Sources sources = suite().lift();
        std::string& text = sources.at("routines/" + suite().routines()[0].name + ".cpp");
        for (std::size_t i = 0; i < std::size(evidence); ++i) {
            const std::string mark = fmt::format("at({:#x}); ", suite().routines()[i].address + evidence[i].offset);
            const std::size_t start = text.find(mark) + mark.size(), length = text.find("//", start) - start;
            text.replace(start, length, fmt::format(fmt::runtime(evidence[i].fault), text.substr(start, length)));
        }
        text = std::regex_replace(text, std::regex(R"(PODLIFT_\w+_X87\((\w+),.*)"), "$1<x87::Reference>(machine);");
        return compile(sources, 1);
    }();
    return library;
}

class EachDeviation : public ::testing::TestWithParam<std::size_t> {
protected:
    bool is_the_hosts() const { return row.deviation >= Deviation::native_transcendental; }

    // On another host there is nothing to correct. makers_test.cpp gives the corrections Intel's results there.
    bool needs_another_host() const {
#ifdef __x86_64__
        if (row.deviation == Deviation::native_bit_scan) return __builtin_cpu_supports("bmi") == 0;
        const bool is_intels =
            row.deviation == Deviation::native_selector_push || row.deviation == Deviation::native_partial_access;
        return is_intels && __builtin_cpu_is("intel") == 0;
#else
        return false;
#endif
    }

    // Runs in a worker. It gives the answer that the tests look for.
    std::string search(const std::function<bool(const Case&)>& shows_it) const {
        FormCases cases(routine, 1);
        for (u64 index = 0; index < most_cases; ++index) {
            if (shows_it(cases.make(index))) return "shown";
        }
        return "in no case";
    }

    // Bare Unicorn differs from the host CPU, and corrected Unicorn does not.
    std::string search_unicorn() const {
        const auto bare = make_bare_unicorn_engine(suite().environment());
        Oracle corrected(OracleKind::unicorn, suite().environment(), suite().program());
        Oracle host(OracleKind::native, suite().environment(), suite().program());
        return search([&](const Case& start) {
            corrected.run(start, case_budget);
            if (corrected.take_corrections()[row.deviation] == 0) return false;
            const Result right = host.run(start, case_budget), wrong = bare->run(start, case_budget);
            const auto places = find_differences({right, host.engine().memory()}, {wrong, bare->memory()},
                                                 host.path().undefined, PoppedRegisters::compared, 1);
            return !host.has_overruled_unicorn() && std::ranges::count(places, row.shows_in, &Place::kind) != 0;
        });
    }

    // The host CPU left alone differs from the host CPU corrected.
    std::string search_host() const {
        NativeEngine host(suite().environment());
        confine_worker();
        return search([&](const Case& start) {
            const Result bare = host.run(start, case_budget);
            const std::vector<Patch> stored = host.memory().changes(start);
            Path path(suite().environment(), suite().program());
            const Result corrected = host.run(start, case_budget, &path);
            if (host.take_corrections()[row.deviation] == 0) return false;
            if (row.shows_in == Kind::memory) return stored != host.memory().changes(start);
            return row.shows_in == Kind::flag
                       ? bare.cpu.flags.zf != corrected.cpu.flags.zf
                       : bare.outcome.returned() && bare.cpu.fpu.st(0) != corrected.cpu.fpu.st(0);
        });
    }

    const Evidence& row = evidence[GetParam()];
    const FormRoutine& routine = suite().routines()[GetParam()];
};

TEST_P(EachDeviation, IsReal) {
    ASSERT_EQ(row.deviation, static_cast<Deviation>(GetParam()));
    if (const auto& obstacle = native_engine_obstacle()) GTEST_SKIP() << *obstacle;
    if (needs_another_host()) GTEST_SKIP() << "this host does not deviate in this way";
    if (row.deviation == Deviation::bit_scan && UC_API_MINOR >= 1) GTEST_SKIP() << "only Unicorn 2.0 has this error";
    EXPECT_EQ(in_worker([&]() -> std::string { return is_the_hosts() ? search_host() : search_unicorn(); }), "shown");
}

TEST_P(EachDeviation, HidesNoFaultInThePort) {
    if (is_the_hosts() && native_engine_obstacle()) GTEST_SKIP() << *native_engine_obstacle();
    if (needs_another_host()) GTEST_SKIP() << "this host does not deviate in this way";
    const std::filesystem::path& library = faulty_port();
    const auto find_fault = [&]() -> std::string {
        Trial trial(suite().environment(), suite().program(), library,
                    is_the_hosts() ? OracleKind::native : OracleKind::unicorn);
        trial.port.bind(routine.name);
        return search([&](const Case& start) {
            const Finding finding = trial.run(start, {case_budget});
            return trial.oracle.take_corrections()[row.deviation] != 0 && finding.kind == Finding::Kind::differed;
        });
    };
    EXPECT_EQ(in_worker(find_fault), "shown");
}

INSTANTIATE_TEST_SUITE_P(Table, EachDeviation, ::testing::Range<std::size_t>(0, std::size(deviations)),
                         [](const auto& each) {
                             std::string name = deviations[each.param].name;
                             std::ranges::replace(name, '-', '_');
                             return name;
                         });

TEST(Selftest, ReportsEachFaultyFormWithItsOperands) {
    const OracleReport report = compare_forms(suite(), faulty_port(), OracleKind::unicorn, {.cases = most_cases});
    ASSERT_EQ(report.failures.size(), std::size(evidence));
    const FormFailure& first = report.failures[0];
    EXPECT_THAT(first.form, ::testing::StartsWith("fadd"));
    EXPECT_THAT(first.operands, ::testing::Contains(::testing::StartsWith("st1 ")));
    EXPECT_EQ(first.differences.at(0).what, "x87 status");
    EXPECT_EQ(report.total().fast_x87, 0); // it counts what ran, not what could have
}

} // namespace
} // namespace podlift::harness::selftest
