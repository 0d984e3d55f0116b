#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <regex>
#include <sstream>

#include "harness/compare/trial.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/bisect/bisect.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "tests/harness/tools/bisect/switches.hpp"
#include "tests/pod/standin.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using namespace harness;
using enum Edit::Kind;

constexpr const char* declarations = R"(
#include <initializer_list>
#include "switches.hpp"
extern "C" [[gnu::visibility("default")]] podlift::testing::Switches switches;
using Change = podlift::testing::Edit::Kind;
)";

// This follows each function's locals.
constexpr const char* changer = R"(
    switches.enter_function(machine.cpu);
    const auto change = [&]() __attribute__((noinline)) {
        const testing::Edit& edit = switches.current;
        u32* const registers[] = {&eax, &ecx, &edx, &ebx, &esp, &ebp, &esi, &edi};
        if (edit.kind == Change::register_byte) *registers[edit.target] ^= u32{edit.bits} << 8 * edit.offset;
        if (edit.kind == Change::flag) flags = Flags::unpack(flags.pack() ^ edit.target);
        if (edit.kind == Change::x87_sign) fpu.chs();
        if (edit.kind == Change::x87_conditions) fpu.tst();
        if (edit.kind == Change::memory_byte) {
            const Address address = *registers[edit.target] + edit.offset;
            mem.u8(address) = mem.u8(address) ^ edit.bits;
        }
    };
)";

std::string with_other_operation(std::string statement) {
    static const std::pair<std::string, std::string> swaps[] = {
        {"add(", "sub("},  {"sub(", "add("},  {"adc(", "add("},  {"sbb(", "sub("},         {"sar(", "shr("},
        {"shr(", "shl("},  {"shl(", "shr("},  {"inc(", "dec("},  {"dec(", "inc("},         {"and_(", "or_("},
        {"xor_(", "or_("}, {"or_(", "and_("}, {"cmp(", "test("}, {"fpu.mul(", "fpu.add("}, {" + ", " - "}};
    for (const auto& [from, to] : swaps) {
        if (const std::size_t place = statement.find(from); place != std::string::npos)
            return statement.replace(place, from.size(), to);
    }
    return "";
}

// A traced port in which each line that does not transfer control has every kind of edit, switched off.
struct SwitchablePort {
    explicit SwitchablePort(const Subject& subject) : sources(subject.lift(subject.selected_program(), {100}).sources) {
        for (auto& [name, text] : sources) {
            if (name.starts_with("routines/")) text = with_switches(text);
        }
        sources["switches.hpp"] = read_file(source_dir() / "tests/harness/tools/bisect/switches.hpp");
        sources["port.hpp"] += declarations;
        sources["port.cpp"] += "podlift::testing::Switches switches;\n";
        built = build_port(sources, {.build = PortBuild::traced});
        if (!built.failures.empty()) throw Error("{}", built.failures.begin()->second);
    }

    std::string with_switches(const std::string& text) {
        static const std::regex instruction(R"(^ *at\((0x\w+)\); ([^{]*;) *//.*)");
        static const std::regex transfer(R"(goto|return|cpu\.)");
        std::istringstream lines(text);
        std::string edited;
        for (std::string line; std::getline(lines, line); edited += line + "\n") {
            if (line.find("PODLIFT_LOCALS") != std::string::npos) line += changer;
            std::smatch parts;
            if (!std::regex_match(line, parts, instruction) || std::regex_search(parts.str(2), transfer)) continue;
            editable.insert(std::stoul(parts.str(1), nullptr, 16));
            const std::string other = with_other_operation(parts.str(2));
            line = fmt::format(
                "at({0}); switch (switches.begin_line({0})) {{ case Change::deleted: break; {1} "
                "default: {2} change(); }}",
                parts.str(1), other.empty() ? "" : "case Change::other_operation: " + other + " break;", parts.str(2));
        }
        return edited;
    }

    lifter::Sources sources;
    std::set<Address> editable;
    BuiltPort built;
};

// The editable lines that a call runs.
struct Lines final : Observer {
    struct Run {
        Address address = 0;
        bool leaves_st0 = false;
    };

    explicit Lines(const std::set<Address>& editable) : editable(editable) {}

    bool before(Address address, const Paused& port) override {
        if (was_editable) runs.back().leaves_st0 = !port.cpu().fpu.is_empty(0);
        was_editable = editable.contains(address);
        if (was_editable) runs.push_back({address});
        return true;
    }

    const std::set<Address>& editable;
    std::vector<Run> runs;
    bool was_editable = false;
};

std::string text_of(const Edit& edit) {
    return fmt::format("kind {} at {:#x} from step {} (target {}, offset {}, bits {:#x})", static_cast<int>(edit.kind),
                       edit.line, edit.first_step, edit.target, edit.offset, edit.bits);
}

// Tries pairs of edits on one routine. Only the oracle's verdict says which is harmless and which a slip.
class Experiment {
public:
    Experiment(const Subject& subject, const ListedRoutine& routine, const SwitchablePort& port)
        : subject_(subject),
          routine_(routine),
          port_(port),
          index_(port.sources),
          environment_(subject.environment_for(routine)),
          rules_{routine.entry->budget, subject.popped_registers(routine)},
          cases_(subject, routine, {}),
          trial_(environment_, subject.program(), port.built.library, OracleKind::unicorn),
          switches_(*static_cast<Switches*>(dlsym(dlopen(port.built.library.c_str(), RTLD_NOW), "switches"))),
          random_(routine.start) {
        bind_routine(trial_.port, port.built, routine);
    }

    // A line for each pair in which the slip was not named.
    std::string run(u64 pairs) {
        std::string wrong;
        for (u64 index = 0, done = 0; done < pairs; ++index) {
            if (index > 50 * pairs) return wrong + routine_.name() + ": too few cases have a pair of edits\n";
            const Case start = cases_.make(index);
            if (!switch_on_a_pair(start)) continue;
            ++done;
            const Bisection found = bisect(environment_, trial_.oracle, {trial_.port, index_, subject_.flag_uses()},
                                           start, rules_.budget, rules_.popped);
            if (found.culprit && found.culprit->address == switches_.slip.line) continue;
            wrong += fmt::format("{}, case {}: blamed {}; the slip is {}, after {}\n", routine_.name(), index,
                                 found.culprit ? hex(found.culprit->address) : found.reason, text_of(switches_.slip),
                                 text_of(switches_.harmless));
        }
        return wrong;
    }

private:
    bool switch_on_a_pair(const Case& start) {
        constexpr int tries = 12;
        if (!start.next_calls.empty() || verdict(start, {}, {}) != Finding::Kind::agreed) return false;
        Lines lines(port_.editable);
        trial_.port.run(start, rules_.budget, &lines);
        if (lines.runs.size() < 2) return false;

        // Close together, the two often share a register or an instruction.
        const u64 slip_step = 1 + below(lines.runs.size() - 1);
        const u64 reach = std::min<u64>(slip_step, below(4) == 0 ? 100 : 4);
        Edit harmless;
        for (int i = 0; harmless.kind == none; ++i) {
            if (i == tries) return false;
            const Edit edit = draw_change(lines, slip_step - 1 - below(reach));
            if (verdict(start, edit, {}) == Finding::Kind::agreed) harmless = edit;
        }
        for (int i = 0; i < tries; ++i) {
            Edit slip = draw_change(lines, slip_step);
            slip.last_step = ~u64{0};
            if (below(2) == 0) {
                slip.kind = below(3) == 0 ? deleted : other_operation;
            } else if (slip.kind == register_byte && harmless.kind == register_byte && below(2) == 0) {
                slip.target = harmless.target;
            }
            if (verdict(start, {}, slip) == Finding::Kind::differed &&
                verdict(start, harmless, slip) == Finding::Kind::differed)
                return true;
        }
        return false;
    }

    // It always changes a value, except that the condition codes may be what they were.
    Edit draw_change(const Lines& lines, u64 step) {
        constexpr unsigned flags[] = {eflags::cf, eflags::pf, eflags::af, eflags::zf, eflags::sf, eflags::of};
        constexpr Edit::Kind kinds[] = {register_byte, register_byte, register_byte, flag,
                                        memory_byte,   x87_sign,      x87_sign,      x87_conditions};
        constexpr u64 kinds_without_x87 = 5;
        const Lines::Run& run = lines.runs[step];
        Edit edit{kinds[below(run.leaves_st0 ? std::size(kinds) : kinds_without_x87)], run.address, step, step};
        edit.target = edit.kind == flag ? flags[below(std::size(flags))] : below(8);
        edit.offset = below(edit.kind == memory_byte ? 16 : 4);
        edit.bits = 1 + below(255);
        return edit;
    }

    // The edits stay switched on.
    Finding::Kind verdict(const Case& start, const Edit& harmless, const Edit& slip) {
        switches_ = {start.cpu.eip, start.cpu.esp, harmless, slip};
        return trial_.run(start, rules_).kind;
    }

    u64 below(u64 limit) { return random_() % limit; }

    const Subject& subject_;
    const ListedRoutine& routine_;
    const SwitchablePort& port_;
    SourceIndex index_;
    Environment environment_;
    TrialRules rules_;
    CaseSource cases_;
    Trial trial_;
    Switches& switches_;
    std::mt19937_64 random_;
};

void expect_every_slip_named(const std::filesystem::path& manifest, const std::filesystem::path& binary,
                             const std::vector<std::string>& routines) {
    setenv("PODLIFT_CACHE", (build_dir() / "test-cache").c_str(), 1);
    const Subject subject(lifter::read_manifest(manifest), lifter::load_image(binary), routines);
    const SwitchablePort port(subject);
    ASSERT_EQ(subject.routines().size(), routines.size());
    const u64 pairs = (wants_long_tests() ? 500 : 60) / routines.size();
    for (const ListedRoutine& routine : subject.routines())
        EXPECT_EQ(in_worker([&] { return Experiment(subject, routine, port).run(pairs); }), "");
}

TEST(HarmlessChangeThenSlip, InTheKernels) {
    std::vector<std::string> routines{"span_affine", "span_persp", "transform_axis"};
    if (wants_long_tests()) routines.emplace_back("clip_edges"); // It takes the longest to compile.
    expect_every_slip_named(manifest_for("kernels"), kernels_exe(), routines);
}

TEST(HarmlessChangeThenSlip, InTheStandIn) {
    expect_every_slip_named(pod_manifest(), standin(),
                            {"fixed_sqrt", "cloud_clip_edge", "map_vertices", "span_shade", "place_sun_marker"});
}

} // namespace
} // namespace podlift::testing
