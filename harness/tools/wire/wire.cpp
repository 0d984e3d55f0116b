#include "harness/process/wire.hpp"

#include <nlohmann/json.hpp>

#include "harness/tools/bench/bench.hpp"
#include "harness/tools/bisect/bisect.hpp"
#include "harness/tools/cycles/count.hpp"
#include "harness/tools/depends/depends.hpp"
#include "harness/tools/fixtures/export.hpp"
#include "harness/tools/fixtures/replay.hpp"
#include "harness/tools/fuzz/tally.hpp"
#include "harness/tools/inspect/probe.hpp"
#include "harness/tools/run/run.hpp"

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
    static void to_json(json& text, const std::optional<Value>& value) { text = value ? json(*value) : json(); }
    static void from_json(const json& text, std::optional<Value>& value) {
        value = text.is_null() ? std::nullopt : std::optional(text.get<Value>());
    }
};

namespace podlift {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, reason, detail)
}

namespace podlift::lifter {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeHints, targets, patched, no_return)
}

namespace podlift::harness::cycles {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InstructionCost, brief, pipe, reasons, count, cycles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Count, listing, json, cycles, instructions, unfinished)
} // namespace podlift::harness::cycles

namespace podlift::harness {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, what, oracle, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Corrections, counts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ending, reason, address, import)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, index, problem, differences, reached, is_timed_out, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tally, cases, returned, exhausted, astray, unjudged, searched, direct, overruled,
                                   endings, reached, undefined_causes, control_words, is_cut_short, expectations,
                                   corrections, lessons, failure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, file, number, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Culprit, address, disassembly, execution, step, inputs, results, history,
                                   reads_undefined_flag)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Link, address, disassembly, execution, step, inputs, from_case)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lookalike, address, disassembly, fault, what, is_exact)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Bisection, culprit, reason, line, is_of_hand_port, chain, lookalikes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ZeroTable, reader, first, last)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Yield, results, covered)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, cases, yield, zero_tables, better_from, better_yield)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Effect, cases, changed, first_case, outputs, instructions, lowest, highest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JunkSource, kind, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependencies, cases, studied, control_word, control_words, junk)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Exported, text, cases, returned, exhausted, undefined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FrameShape, width, height, format, pitch)
namespace html {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FramePair, name, address, shape, expected, actual)
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReplayFailure, position, call, differences, frames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replay, verdict, reasons, cases, returned, failed_lines, failure, hand_ports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Patch, address, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunReport, outcome, eip, registers, eflags, x87_control, x87_status, x87_stack,
                                   stub_calls, changes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, cases, lifted_ns, unicorn_ns, native_ns, disagreement)

// CBOR, because text from Lua or a compiler need not be UTF-8.
template <class Value>
std::string to_wire(const Value& value) {
    std::string text;
    nlohmann::json::to_cbor(nlohmann::json(value), text);
    return text;
}

template <class Value>
Value from_wire(const std::string& text) {
    return nlohmann::json::from_cbor(text).get<Value>();
}

#define PODLIFT_TRAVELS(Value)                  \
    template std::string to_wire(const Value&); \
    template Value from_wire(const std::string&)

PODLIFT_TRAVELS(Tally);
PODLIFT_TRAVELS(std::vector<Tally>);
PODLIFT_TRAVELS(Bisection);
PODLIFT_TRAVELS(Probe);
PODLIFT_TRAVELS(cycles::Count);
PODLIFT_TRAVELS(Dependencies);
PODLIFT_TRAVELS(Exported);
PODLIFT_TRAVELS(Replay);
PODLIFT_TRAVELS(RunReport);
PODLIFT_TRAVELS(Timing);
PODLIFT_TRAVELS(std::vector<std::string>);

} // namespace podlift::harness
