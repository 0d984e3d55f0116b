#include "harness/tools/run/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/engines/state_text.hpp"
#include "lifter/manifest/toml_text.hpp"
#include "support/plural.hpp"
#include "support/printable.hpp"

namespace podlift::harness {
namespace {

// From st0, as far as it is not empty.
std::vector<std::string> stack_of(const x87::State& fpu) {
    std::vector<std::string> stack;
    for (unsigned i = 0; i < 8 && !fpu.is_empty(i); ++i) stack.push_back(float_text(fpu.st(i)));
    return stack;
}

std::string state_text(const RunReport& run) {
    constexpr std::size_t shown_changes = 12, shown_bytes = 16;
    if (run.outcome.kind() == OutcomeKind::budget || run.outcome.kind() == OutcomeKind::crash) return "";
    std::string text;
    for (unsigned i = 0; i < 8; ++i) {
        const auto& [name, member] = general_registers[i];
        text += fmt::format("  {} {:#010x}{}", name, run.cpu.*member, i % 4 == 3 ? "\n" : "");
    }
    if (run.outcome.returned()) {
        text += fmt::format("  eflags {:#x}  x87 control {:#x}  status {:#x}\n", run.cpu.flags.pack(),
                            run.cpu.fpu.control, run.cpu.fpu.status);
        const std::vector<std::string> stack = stack_of(run.cpu.fpu);
        for (std::size_t i = 0; i < stack.size(); ++i) text += fmt::format("  st{} {}\n", i, stack[i]);
    }
    if (!run.stub_calls.empty()) text += fmt::format("  {} of stubs\n", counted(run.stub_calls.size(), "call"));
    for (std::size_t i = 0; i < std::min(run.changes.size(), shown_changes); ++i) {
        const std::span<const u8> bytes = run.changes[i].bytes;
        text += fmt::format("  [{:#x}] {}{}\n", run.changes[i].address,
                            bytes_text(bytes.first(std::min(bytes.size(), shown_bytes))),
                            bytes.size() > shown_bytes ? fmt::format(" ... ({} bytes)", bytes.size()) : "");
    }
    if (run.changes.size() > shown_changes)
        text += fmt::format("  and {} more changed ranges, which --json lists\n", run.changes.size() - shown_changes);
    return text;
}

} // namespace

std::string run_text(const lifter::Image& image, const std::string& name, const RunReport& run) {
    std::string text =
        fmt::format("{}: {}\n{}", one_line(name), outcome_text(run.outcome, run.cpu.eip), state_text(run));
    const auto* import = import_that_stopped(image, run.outcome, run.cpu.eip);
    if (import == nullptr) return text;
    return text + fmt::format("  it stopped {} {}\n",
                              run.cpu.eip == import->address ? "in the import" : "at the imported variable",
                              lifter::toml_key(import->name));
}

Json json_of(const lifter::Image& image, const std::string& name, const RunReport& run) {
    Json registers, changes = Json::array();
    const x87::State& fpu = run.cpu.fpu;
    for (const auto& [name, member] : general_registers) registers[name] = hex(run.cpu.*member);
    registers.update({{"eip", hex(run.cpu.eip)}, {"eflags", hex(run.cpu.flags.pack())}});
    for (const Patch& change : run.changes)
        changes.push_back(
            {{"address", hex(change.address)}, {"bytes", fmt::format("{:02x}", fmt::join(change.bytes, ""))}});
    Json json{{"name", name},
              {"outcome", name_of(run.outcome.kind())},
              {"reason", podlift::name_of(run.outcome.reason)},
              {"registers", registers},
              {"x87", {{"control", hex(fpu.control)}, {"status", hex(fpu.status)}, {"stack", stack_of(fpu)}}},
              {"stub_calls", run.stub_calls},
              {"changes", changes}};
    if (const auto* import = import_that_stopped(image, run.outcome, run.cpu.eip)) json["import"] = import->name;
    return json;
}

} // namespace podlift::harness
