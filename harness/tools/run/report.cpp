#include "harness/tools/run/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/engines/state_text.hpp"
#include "lifter/manifest/toml_text.hpp"
#include "support/printable.hpp"

namespace podlift::harness {
namespace {

std::string state_text(const RunReport& run) {
    constexpr std::size_t shown_changes = 12, shown_bytes = 16;
    if (run.outcome.kind() == OutcomeKind::budget || run.outcome.kind() == OutcomeKind::crash) return "";
    std::string text;
    for (unsigned i = 0; i < 8; ++i)
        text += fmt::format("  {} {:#010x}{}", general_registers[i].name, run.registers[i], i % 4 == 3 ? "\n" : "");
    if (run.outcome.returned()) {
        text += fmt::format("  eflags {:#x}  x87 control {:#x}  status {:#x}\n", run.eflags, run.x87_control,
                            run.x87_status);
        for (std::size_t i = 0; i < run.x87_stack.size(); ++i) text += fmt::format("  st{} {}\n", i, run.x87_stack[i]);
    }
    if (!run.stub_calls.empty()) text += fmt::format("  {} calls of stubs\n", run.stub_calls.size());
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
    std::string text = fmt::format("{}: {}\n{}", one_line(name), outcome_text(run.outcome, run.eip), state_text(run));
    const auto* import = import_that_stopped(image, run.outcome, run.eip);
    if (import == nullptr) return text;
    return text + fmt::format("  it stopped {} {}\n",
                              run.eip == import->address ? "in the import" : "at the imported variable",
                              lifter::toml_key(import->name));
}

Json json_of(const lifter::Image& image, const std::string& name, const RunReport& run) {
    Json registers, changes = Json::array();
    for (unsigned i = 0; i < 8; ++i) registers[general_registers[i].name] = hex(run.registers[i]);
    registers.update({{"eip", hex(run.eip)}, {"eflags", hex(run.eflags)}});
    for (const Patch& change : run.changes)
        changes.push_back(
            {{"address", hex(change.address)}, {"bytes", fmt::format("{:02x}", fmt::join(change.bytes, ""))}});
    Json json{{"name", name},
              {"outcome", name_of(run.outcome.kind())},
              {"reason", podlift::name_of(run.outcome.reason)},
              {"registers", registers},
              {"x87", {{"control", hex(run.x87_control)}, {"status", hex(run.x87_status)}, {"stack", run.x87_stack}}},
              {"stub_calls", run.stub_calls},
              {"changes", changes}};
    if (const auto* import = import_that_stopped(image, run.outcome, run.eip)) json["import"] = import->name;
    return json;
}

} // namespace podlift::harness
